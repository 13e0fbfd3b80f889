"""Dell Enterprise SONiC's OpenConfig tree. It has no pause counters, as no path for them is known."""

from collections.abc import Callable, Iterator

from grayline.simulator.counters import Count
from grayline.simulator.fabric import Device
from grayline.simulator.model import Simulation
from grayline.simulator.render import cumulus
from grayline.simulator.render.cumulus import Group, Leaves

_QUEUES = {
    3: {
        "transmit-pkts": Count.LOSSLESS_PACKETS,
        "transmit-octets": Count.TX_LOSSLESS_BYTES,
        "ecn-marked-pkts": Count.ECN_MARKED,
        "dropped-pkts": Count.LOSSLESS_DROPS,
    },
    0: {
        "transmit-pkts": Count.LOSSY_PACKETS,
        "transmit-octets": Count.TX_LOSSY_BYTES,
        "dropped-pkts": Count.LOSSY_DROPS,
    },
}


def _interfaces(simulation: Simulation, switch: Device) -> Iterator[Group]:
    for prefix, leaves in cumulus.ROOTS["interfaces"](simulation, switch):
        yield prefix, {path: value for path, value in leaves.items() if not path.startswith("phy/")}


def _qos(simulation: Simulation, switch: Device) -> Iterator[Group]:
    counters = simulation.counters
    for port in simulation.fabric.ports_of(switch):
        for queue, counts in _QUEUES.items():
            leaves: Leaves = {name: int(counters.values[count, port.index]) for name, count in counts.items()}
            if queue == 3:
                leaves["watermark"] = int(counters.queue_bytes[port.index])
            queues = f"qos/interfaces/interface[interface-id={port.name}]/output/queues"
            yield f"{queues}/queue[name={port.name}:{queue}]/state", leaves


ROOTS: dict[str, Callable[[Simulation, Device], Iterator[Group]]] = cumulus.ROOTS | {
    "interfaces": _interfaces,
    "qos": _qos,
}
