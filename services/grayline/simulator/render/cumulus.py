"""Cumulus Linux 5.18's OpenConfig-style tree, one update per leaf."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from pygnmi.spec.v080 import gnmi_pb2

from grayline.simulator.counters import Count
from grayline.simulator.fabric import Device
from grayline.simulator.model import Simulation
from grayline.simulator.render.discovery import neighbours
from grayline.simulator.render.sonic import bgp_state

Leaves = dict[str, int | float | str]
#: A prefix and the leaves under it: one notification.
Group = tuple[str, Leaves]
Element = tuple[str, dict[str, str]]

_ID_TYPES = {"mac": "MAC_ADDRESS", "ifname": "INTERFACE_NAME", "local": "LOCAL"}
_INTERFACE = {
    "state/counters/in-octets": Count.RX_BYTES,
    "state/counters/out-octets": Count.TX_BYTES,
    "state/counters/in-pkts": Count.RX_PACKETS,
    "state/counters/out-pkts": Count.TX_PACKETS,
    "state/counters/in-errors": Count.RX_ERRORS,
    "state/counters/in-discards": Count.RX_DISCARDS,
    "state/counters/out-discards": Count.TX_DISCARDS,
    "state/counters/carrier-transitions": Count.LINK_CHANGES,
    "state/counters/carrier-down-transitions": Count.LINK_DOWNS,
    "ethernet/state/counters/in-crc-errors": Count.CRC_ERRORS,
    "phy/fec/state/corrected-bits": Count.CORRECTED_BITS,
    "phy/fec/state/rs-fec-uncorrectable-blocks": Count.UNCORRECTABLE,
    "phy/state/received-bits": Count.RX_BITS,
}
_QOS = {
    "switch-priority[priority=3]/state/counters/in-pause-pkts": Count.RX_PAUSES,
    "switch-priority[priority=3]/state/counters/out-pause-pkts": Count.TX_PAUSES,
    # NVIDIA's manual says microseconds and its model milliseconds; this follows the manual.
    "switch-priority[priority=3]/state/in-pause-duration": Count.RX_PAUSE_US,
    "switch-priority[priority=3]/state/out-pause-duration": Count.TX_PAUSE_US,
    "output/queues/queue[name=3]/state/transmit-pkts": Count.LOSSLESS_PACKETS,
    "output/queues/queue[name=3]/state/transmit-octets": Count.TX_LOSSLESS_BYTES,
    "output/queues/queue[name=3]/state/ecn-marked-pkts": Count.ECN_MARKED,
    "output/queues/queue[name=3]/state/no-buffer-uc-dropped-pkts": Count.LOSSLESS_DROPS,
    "output/queues/queue[name=0]/state/transmit-pkts": Count.LOSSY_PACKETS,
    "output/queues/queue[name=0]/state/transmit-octets": Count.TX_LOSSY_BYTES,
    "output/queues/queue[name=0]/state/no-buffer-uc-dropped-pkts": Count.LOSSY_DROPS,
}


def _counted(simulation: Simulation, port: int, paths: dict[str, Count]) -> Leaves:
    column = simulation.counters.values[:, port].tolist()
    return {path: int(column[count]) for path, count in paths.items()}


def _interfaces(simulation: Simulation, switch: Device) -> Iterator[Group]:
    fabric, links = simulation.fabric, simulation.links
    for port in fabric.ports_of(switch):
        index = port.index
        state: Leaves = {
            "state/oper-status": "UP" if links.up[index] else "DOWN",
            "state/admin-status": "UP" if links.enabled[index] else "DOWN",
            "state/mtu": int(links.mtu_in_force[index]),
            "ethernet/state/port-speed": f"SPEED_{int(fabric.shape.gigabits * links.speed_share[index])}GB",
            "phy/ber/state/raw-ber": float(simulation.counters.bit_error_rate[index] * links.up[index]),
        }
        if fabric.cabled[index]:
            state["state/transceiver"] = f"transceiver{index - switch.ports.start + 1}"
        yield f"interfaces/interface[name={port.name}]", state | _counted(simulation, index, _INTERFACE)
    if fabric.shape.management_port:
        yield "interfaces/interface[name=eth0]", {"state/oper-status": "UP", "state/admin-status": "UP"}


def _qos(simulation: Simulation, switch: Device) -> Iterator[Group]:
    headroom = (
        "input/headroom-buffer[buffer-type=primary]/priority-group[pg-id=3]/state/max-occupancy-since-last-sample"
    )
    watermark = "output/queues/queue[name=3]/state/shared-buffer/data/max-occupancy-since-last-sample"
    for port in simulation.fabric.ports_of(switch):
        leaves = _counted(simulation, port.index, _QOS)
        leaves[watermark] = int(simulation.counters.queue_bytes[port.index])
        leaves[headroom] = int(simulation.counters.headroom_bytes[port.index])
        yield f"qos/interfaces/interface[interface-id={port.name}]", leaves


def _components(simulation: Simulation, switch: Device) -> Iterator[Group]:
    links = simulation.links
    for number, index in enumerate(switch.ports, 1):
        if simulation.fabric.cabled[index]:
            leaves: Leaves = {}
            for lane in range(1, 5):
                channel = f"transceiver/physical-channels/channel[index={lane}]/state"
                leaves[f"{channel}/input-power/instant"] = round(float(links.light_dbm[index]), 2)
                sent = float(links.launch_dbm[index]) if links.enabled[index] else -40.0
                leaves[f"{channel}/output-power/instant"] = round(sent, 2)
            yield f"components/component[name=transceiver{number}]", leaves


def _lldp(simulation: Simulation, switch: Device) -> Iterator[Group]:
    for local, far in neighbours(simulation, switch).items():
        leaves: Leaves = {
            "state/system-name": far.system,
            "state/chassis-id": far.chassis,
            "state/port-id": far.port_id,
            "state/port-id-type": _ID_TYPES[far.id_type],
            "state/port-description": far.description,
        }
        yield f"lldp/interfaces/interface[name={local}]/neighbors/neighbor[id=1]", leaves


def _bgp(simulation: Simulation, switch: Device) -> Iterator[Group]:
    fabric = simulation.fabric
    bgp = "network-instances/network-instance[name=default]/protocols/protocol[identifier=BGP][name=BGP]/bgp"
    for port in fabric.ports_of(switch):
        if fabric.runs_bgp[port.index]:
            leaves: Leaves = {
                "state/session-state": bgp_state(simulation, port).upper(),
                "state/established-transitions": int(
                    simulation.counters.values[Count.SESSIONS_ESTABLISHED, port.index]
                ),
                "state/peer-as": fabric.owner(fabric.far_end(port)).asn,
            }
            yield f"{bgp}/neighbors/neighbor[neighbor-address={fabric.bgp_neighbour(port)}]", leaves


ROOTS: dict[str, Callable[[Simulation, Device], Iterator[Group]]] = {
    "interfaces": _interfaces,
    "qos": _qos,
    "components": _components,
    "lldp": _lldp,
    "network-instances": _bgp,
}
#: The switch has these too, but the model holds nothing for them.
EMPTY_ROOTS = ("bfd", "system", "wjh")


@lru_cache(maxsize=8_192)
def elements(path: str) -> tuple[Element, ...]:
    """Only for this module's own paths, whose keys hold no slash."""
    return tuple((part.split("[")[0], dict(re.findall(r"\[(.+?)=(.+?)]", part))) for part in path.split("/"))


@lru_cache(maxsize=8_192)
def _path(path: str) -> gnmi_pb2.Path:
    return gnmi_pb2.Path(elem=[gnmi_pb2.PathElem(name=name, key=keys) for name, keys in elements(path)])


def response(time: int, prefix: str, leaves: Leaves) -> gnmi_pb2.SubscribeResponse:
    message = gnmi_pb2.SubscribeResponse()
    message.update.timestamp = time * 1_000_000
    message.update.prefix.CopyFrom(_path(prefix))
    for path, value in leaves.items():
        typed = message.update.update.add(path=_path(path)).val
        if isinstance(value, str):
            typed.string_val = value
        elif isinstance(value, int):
            typed.uint_val = value
        else:
            typed.double_val = value
    return message


def deletion(time: int, prefix: str) -> gnmi_pb2.SubscribeResponse:
    return gnmi_pb2.SubscribeResponse(update=gnmi_pb2.Notification(timestamp=time * 1_000_000, delete=[_path(prefix)]))
