"""A port that pauses almost without a break while nothing pauses it, or a ring of ports that wait for each other."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from grayline.model.changes.change import SHUT_PORT
from grayline.model.clock import SECOND
from grayline.model.incidents.evidence import Action
from grayline.model.incidents.kinds import Kind, Severity
from grayline.model.names import Place
from grayline.model.units import counted
from grayline.processor.diagnose.hypothesis import Hypothesis
from grayline.processor.diagnose.naming import fingerprints, name_of
from grayline.processor.diagnose.propagation import felt_by_jobs, on_paths
from grayline.processor.diagnose.scene import Scene
from grayline.processor.faults.congestion.shared import HALF_A_BUS, is_slow_bus, spread_from
from grayline.processor.symptoms.measures import DROPS, LOAD_SHIFTS, PAUSES_RECEIVED, PAUSES_SENT, WATERMARKS
from grayline.processor.symptoms.pauses import HEAVY, UNBROKEN, facing

SATURATED = 0.85
# A switch's poll can show it pausing before another poll shows why.
WAIT_FOR_ORIGIN = 20 * SECOND
# Heavy pauses may yet turn out to be a slow receiver's, until its own counters have been read this often.
BUFFER_POLLS = 3
MAX_PORTS_NAMED = 2


def propose(scene: Scene) -> Iterator[Hypothesis]:
    fabric, pauses = scene.fabric, scene.pauses
    origins: dict[str, list[Place]] = defaultdict(list)
    for port in pauses.at_least(HEAVY):
        if pauses.is_origin(port) and not _has_reason(scene, port):
            origins[port.device].append(port)
    for ports in origins.values():
        fault = _from(scene, ports, _describe_storm)
        fault.ready_at = min(_due_at(scene, port) for port in ports)
        # The pauses of a switch that is not monitored are only seen from the far ends.
        fault.inferred = ports[0].device not in fabric.graph.hosts and not fabric.is_monitored(ports[0].device)
        yield fault
    if ring := pauses.cycle([port for port in pauses.at_least(UNBROKEN) if facing(fabric, port) != port]):
        fault = _from(scene, ring, _describe_deadlock)
        # A storm's pauses can go round too, so a ring is the cause only if no origin explains it.
        fault.ready_at, fault.against = fault.since + WAIT_FOR_ORIGIN, 1
        yield fault


def _has_reason(scene: Scene, port: Place) -> bool:
    fabric, unbroken = scene.fabric, scene.pauses.share(port) >= UNBROKEN
    if port.device in fabric.graph.hosts:
        return is_slow_bus(scene.pauses, port) or (not unbroken and scene.symptoms.has(port, "out_of_buffer"))
    exits = fabric.series.places(port.device, "tx_bytes")
    # Without its own counters, a switch that pauses heavily may only be congested.
    return any((fabric.utilisation(each) or 0) >= SATURATED for each in exits) or (not exits and not unbroken)


def _due_at(scene: Scene, port: Place) -> int:
    fabric, since = scene.fabric, scene.pauses.pausing[port]
    if port.device not in fabric.graph.hosts:
        return since + max(WAIT_FOR_ORIGIN, fabric.presence.round_of(fabric.graph.adjacent(port.device)))
    share = scene.pauses.share(port)
    if share >= UNBROKEN or (share >= HALF_A_BUS and fabric.series.current(port, "out_of_buffer") is None):
        return 0
    return since + BUFFER_POLLS * fabric.presence.round_of([port.device])


def _from(scene: Scene, ports: list[Place], describe: Callable[[Hypothesis], None]) -> Hypothesis:
    fabric = scene.fabric
    ends = [end for port in ports for end in fabric.graph.ends(port)]
    since = min(scene.pauses.pausing[port] for port in ports)
    fault = Hypothesis(scene, Kind.PFC_STORM, ports, since, fingerprints("flow", dict.fromkeys(ends)))
    fault.shown_by(ports, *PAUSES_SENT)
    fault.shown_by([facing(fabric, port) for port in ports], *PAUSES_RECEIVED)
    fault.predicts(ports, ["out_of_buffer"])
    fault.severity, fault.interruptions = Severity.CRITICAL, [since]
    fault.watch = [(end, metric) for end in ends[:2] for metric in (*PAUSES_SENT, *PAUSES_RECEIVED)]
    spread = spread_from(fault, ports, reaches_jobs=True)
    felt_by_jobs(fault, ["rnr_naks_received"])
    on_paths(fault, (*DROPS, *WATERMARKS, "ecn_share"))
    # What is held up in one switch is missing from the next.
    fault.predicts_on(set(fabric.graph.switch_names()) if spread else (), LOAD_SHIFTS)
    fault.describe = partial(_describe, spread, describe)
    return fault


def _describe(spread: int, describe: Callable[[Hypothesis], None], fault: Hypothesis) -> None:
    fabric = fault.fabric
    for port in fault.cause:
        far = facing(fabric, port)
        fault.show_anomalous(port, *PAUSES_SENT)
        fault.show_anomalous(far, *PAUSES_RECEIVED)
        events = fabric.logged("pfc_watchdog", fault.since, far.device)
        fault.events += sum(event.count for event in events)
        fault.quote(events[0] if events else None, far.component)
    fault.measure(facing(fabric, fault.cause[0]), "tx_bytes")
    if spread:
        fault.state(f"the pauses have spread to {counted(spread, 'more port')}", fault.cause[0], "topology", spread)
    describe(fault)
    fault.check("bad_optic", [end for port in fault.cause for end in fabric.graph.ends(port)])


def _describe_storm(fault: Hypothesis) -> None:
    graph, ports, device = fault.fabric.graph, fault.cause, fault.cause[0].device
    fault.summary = (
        f"{name_of(ports) if len(ports) <= MAX_PORTS_NAMED else device} is pausing the fabric without a break"
    )
    if device not in graph.hosts:
        if graph.peer(ports[0]) is None:
            fault.summary = f"{name_of(ports)} is in a pause storm, and what it is cabled to is unknown"
        fault.suspect("The switch's buffers are stuck or wrongly sized, since nothing is pausing it in turn.")
        return
    fault.suspect("The NIC's receive path is stuck: its firmware, its PCIe link or the host has stalled.")
    fault.check("slow_receiver", ports)
    fault.check("host_fault", ports)
    if len(ports) == 1 and (far := graph.peer(ports[0])):
        shut = Action(SHUT_PORT, far.device, far.component)
        fault.propose(f"Shut {far}, so that the pauses of {ports[0]} no longer reach the fabric.", shut)


def _describe_deadlock(fault: Hypothesis) -> None:
    devices = [Place(device) for device in sorted({port.device for port in fault.cause})]
    fault.summary = f"PFC deadlock: {name_of(devices)} are each waiting for the next"
    fault.suspect("A routing loop or a detour has made the buffers depend on each other in a cycle.")
