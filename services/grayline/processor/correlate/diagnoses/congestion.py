"""Too much traffic in one place: uneven uplinks, a many-to-one hot spot, or bursts that overflow a buffer."""

from statistics import median

import msgspec
import numpy as np

from grayline.model.clock import MINUTE, SECOND
from grayline.model.kinds import Kind, Severity
from grayline.model.names import Place
from grayline.model.units import quantity
from grayline.processor.correlate.case import Case, Docket, device_subjects, flow_subjects, link_subjects, subject
from grayline.processor.correlate.fabric import Fabric
from grayline.processor.series import group_medians

# An uplink is hot at this many times the load of the others, if it is at least this full; cold likewise.
HOT, HOT_UTILISATION = 1.7, 0.3
COLD, COLD_PEERS_UTILISATION = 0.2, 0.1
UNEVEN_POLLS = 3
# Load takes this long to settle after a link or session has changed.
SETTLING = MINUTE
HOTSPOT_UTILISATION = 0.6
HOTSPOT_OVER_PEERS = 3
MODEST_UTILISATION = 0.7
_LOSS_OF_CAPACITY = (Kind.LINK_DOWN, Kind.LINK_FLAP, Kind.SESSION_DOWN, Kind.SPEED_DEGRADED, Kind.SWITCH_RESTART)
_OTHER_DROPS = (*_LOSS_OF_CAPACITY, Kind.PFC_STORM, Kind.QOS_MISMATCH, Kind.MTU_MISMATCH, Kind.ECN_HOTSPOT)
_WATERMARKS = ("queue_watermark", "headroom_watermark")


class Imbalances(msgspec.Struct):
    since: dict[str, int] = {}

    def diagnose(self, fabric: Fabric, docket: Docket) -> None:
        known, self.since = self.since, {}
        for switch in sorted(_suspects(fabric) | known.keys(), key=lambda name: (fabric.graph.tier(name) or 0, name)):
            uplinks = _usable_uplinks(fabric, switch)
            odd = _odd_uplink(fabric, uplinks, polls=1 if switch in known else UNEVEN_POLLS, lasting=switch in known)
            if odd is None or _is_rerouted(fabric, docket, switch):
                continue
            subjects = [subject("balance", Place(switch))]
            if docket.absorb(subjects, 1, under=flow_subjects(uplinks) + link_subjects(uplinks)):
                continue
            self.since[switch] = known.get(switch) or fabric.levels.history(odd, "tx_bytes")[-UNEVEN_POLLS:][0][0]
            docket.file(_imbalance(fabric, odd, uplinks, self.since[switch], subjects))


def _suspects(fabric: Fabric) -> set[str]:
    groups = fabric.groups
    uplinks = np.flatnonzero(groups.is_uplink)
    rows, members = groups.rows[uplinks], groups.groups[uplinks]
    load = fabric.levels.values(rows, "tx_bytes") * 8 / fabric.levels.values(rows, "link_speed")
    usual = group_medians(members, load, 2)
    # Looser than the test that follows, since this median includes the odd uplink itself.
    odd = ((load > 1.2 * usual) & (load >= HOT_UTILISATION)) | (
        (load < usual / 2) & (usual >= COLD_PEERS_UTILISATION / 2)
    )
    return {groups.ports[each].device for each in uplinks[odd].tolist()}


def _usable_uplinks(fabric: Fabric, switch: str) -> list[Place]:
    unrouted = {fabric.session_port(session) for session in fabric.sessions.of(switch) if not session.up}
    uplinks = (port for port in fabric.graph.uplinks(switch) if port not in unrouted and fabric.link_is_up(port))
    return [port for port in uplinks if fabric.utilisation(port) is not None]


def _odd_uplink(fabric: Fabric, uplinks: list[Place], polls: int, *, lasting: bool) -> Place | None:
    """The uplink that was hot, or cold, in each of the last polls. One already known stays so at any load."""
    if len(uplinks) < 2:
        return None
    levels, rows = fabric.levels, fabric.levels.rows(uplinks)
    load = levels.recent(levels.slots(rows, "tx_bytes"), polls) * 8 / levels.values(rows, "link_speed")[:, None]
    hottest, coldest = int(load.sum(axis=1).argmax()), int(load.sum(axis=1).argmin())
    others = np.median(np.delete(load, hottest, axis=0), axis=0)
    if (load[hottest] >= np.maximum(HOT * others, HOT_UTILISATION / (30 if lasting else 1))).all():
        return uplinks[hottest]
    others = np.median(np.delete(load, coldest, axis=0), axis=0)
    had_load = (level := levels.current(uplinks[coldest], "tx_bytes")) and (level.baseline or 0) > level.value * 2
    if had_load and ((load[coldest] <= COLD * others) & (others >= COLD_PEERS_UTILISATION)).all():
        return uplinks[coldest]
    return None


def _is_rerouted(fabric: Fabric, docket: Docket, switch: str) -> bool:
    """Whether a lost or slow link on this switch or those above it, or one that just returned, has moved its load."""
    graph = fabric.graph
    near = {switch, *(far.device for _, far in graph.cables(switch) if far.device not in graph.hosts)}
    for case in docket.cases:
        between_switches = all(place.device not in graph.hosts for place in case.cause)
        if case.kind in _LOSS_OF_CAPACITY and between_switches:
            around = {
                far.device for place in case.cause if not place.component for _, far in graph.cables(place.device)
            }
            if not near.isdisjoint({place.device for place in case.cause} | around):
                return True
    changes = [history.changed_at for port, history in fabric.ports.ports.items() if port.device in near]
    changes += [session.changed_at for session in fabric.sessions.recent_drops() if session.device in near]
    return max(changes, default=0) > fabric.tick - SETTLING


def _imbalance(fabric: Fabric, odd: Place, uplinks: list[Place], since: int, subjects: list[str]) -> Case:
    switch = Place(odd.device)
    case = Case(fabric, Kind.ECMP_IMBALANCE, [switch], since, subjects)
    others = [port for port in uplinks if port != odd]
    usual = median(fabric.utilisation(port) or 0 for port in others)
    how = "far more" if (fabric.utilisation(odd) or 0) > usual else "far less"
    case.summary = f"{switch} loads its uplinks unevenly: {odd.component} carries {how} than the others"
    case.jobs, case.watch, case.events = fabric.jobs_crossing(odd, since), [(odd, "tx_bytes")], 1
    above = fabric.graph.peer(odd) or odd
    onward = [port for port, _ in fabric.graph.cables(above.device)]
    case.explains = [*flow_subjects([*uplinks, *onward]), subject("balance", Place(above.device))]
    case.measure(odd, "tx_bytes")
    for port in others[:2]:
        case.measure(port, "tx_bytes")
    case.state(
        f"its other uplinks are {quantity(usual, 'ratio')} full at the median", switch, "counters", round(usual, 4)
    )
    case.symptom(odd, "ecn_share")
    case.suspect("Too few flows, or a change of hash or of adaptive routing, has polarised the traffic.")
    states = [level for port in uplinks if (level := fabric.levels.current(port, "oper_up"))]
    case.rule_out("lost_uplink", "No uplink or session nearby has failed or changed.", states)
    case.check("bad_optic", fabric.graph.ends(odd))
    return case


def _port_case(fabric: Fabric, docket: Docket, kind: Kind, port: Place, since: int) -> Case | None:
    """A case about the flow out of `port`, unless something nearby accounts for it."""
    ends = fabric.graph.ends(port)
    if docket.absorb(flow_subjects(ends), 1, under=link_subjects(ends) + device_subjects(ends)):
        return None
    to_host = any(end.device in fabric.graph.hosts for end in ends)
    if not fabric.is_fabric_port(port) or (not to_host and _is_rerouted(fabric, docket, port.device)):
        return None
    case = Case(fabric, kind, ends if kind is Kind.ECN_HOTSPOT else [port], since, flow_subjects(ends))
    case.jobs = fabric.jobs_crossing(port, since)
    return case


def diagnose_hotspots(fabric: Fabric, docket: Docket) -> None:
    """Marks are congestion control at work; they are a fault only where one busy port stands out from its peers."""
    for port, since in fabric.anomalous("ecn_share").items():
        share = max(value for _, value in fabric.levels.history(port, "ecn_share")[-3:])
        stands_out = share >= HOTSPOT_OVER_PEERS * (fabric.groups.peer_median(port, "ecn_share") or 0)
        speed = fabric.levels.value(port, "link_speed")
        peak = max((value for _, value in fabric.levels.history(port, "tx_bytes")[-5:]), default=0)
        if not stands_out or (speed and peak * 8 / speed < HOTSPOT_UTILISATION):
            continue
        if (case := _port_case(fabric, docket, Kind.ECN_HOTSPOT, port, since)) is None:
            continue
        far = fabric.graph.peer(port)
        case.summary = f"Many senders converge on {port}" + (f" towards {far}" if far else "")
        case.watch = [(port, "ecn_share")]
        case.explains = flow_subjects(near for near, _ in fabric.graph.cables(port.device) if _pauses(fabric, near))
        case.symptom(port, "ecn_share")
        case.measure(port, "tx_bytes")
        case.measure(far or port, "cnp_sent")
        case.suspect("The traffic pattern is many-to-one: more is sent to this link than it can carry.")
        case.check("slow_receiver", case.cause)
        case.check("bad_optic", case.cause)
        docket.file(case)


def _pauses(fabric: Fabric, port: Place) -> bool:
    return fabric.anomalous_since(port, "pfc_tx_frames") is not None


def diagnose_buffers(fabric: Fabric, docket: Docket) -> None:
    """A full buffer pages only when it drops packets; a high watermark alone is put on record."""
    for port, since in fabric.anomalous("queue_drops", *_WATERMARKS).items():
        if (fabric.utilisation(port) or 0) > MODEST_UTILISATION or fabric.tick < since + 30 * SECOND:
            continue
        dropping = any(fabric.anomalous_since(port, metric) is not None for metric in ("queue_drops", "rx_discards"))
        if not dropping and not _is_fullest(fabric, port):
            continue
        if (case := _port_case(fabric, docket, Kind.BUFFER_EXHAUSTION, port, since)) is None:
            continue
        if other := docket.disrupting(case.jobs, _OTHER_DROPS if dropping else Kind):
            docket.attach(other, case.subjects, 1)
            continue
        case.summary = f"Bursts {'overflow' if dropping else 'fill'} the buffer of {port} at modest average load"
        case.severity, case.disrupts = Severity.WARNING if dropping else Severity.INFO, dropping
        case.watch = [(port, metric) for metric in ("queue_drops", *_WATERMARKS)]
        for metric in ("queue_drops", "rx_discards", *_WATERMARKS):
            case.symptom(port, metric)
        case.measure(port, "tx_bytes")
        case.suspect("Synchronised microbursts exceed the buffer or the PFC headroom of this port.")
        case.check("bad_optic", fabric.graph.ends(port))
        docket.file(case)


def _is_fullest(fabric: Fabric, port: Place) -> bool:
    return any(
        (fabric.levels.value(port, metric) or 0) > HOTSPOT_OVER_PEERS * (fabric.groups.peer_median(port, metric) or 0)
        for metric in _WATERMARKS
        if fabric.anomalous_since(port, metric) is not None
    )
