"""Equal-cost uplinks that became unevenly loaded."""

from statistics import median

import msgspec
import numpy as np

from grayline.model.clock import MINUTE
from grayline.model.kinds import Kind
from grayline.model.names import Place
from grayline.model.units import quantity
from grayline.processor.correlate.case import Case, Docket, flow_subjects, link_subjects, subject
from grayline.processor.correlate.diagnoses.traffic import shift_case
from grayline.processor.correlate.fabric import Fabric
from grayline.processor.series import group_medians

# An uplink is hot at this many times the load of the others, if it is at least this full; cold likewise.
HOT, HOT_UTILISATION = 1.7, 0.3
COLD, COLD_PEERS_UTILISATION = 0.2, 0.1
UNEVEN_POLLS = 3
# Load takes this long to settle after a link or session has changed.
SETTLING = MINUTE
LOSS_OF_CAPACITY = (
    Kind.LINK_DOWN,
    Kind.LINK_FLAP,
    Kind.SESSION_DOWN,
    Kind.SPEED_DEGRADED,
    Kind.SWITCH_RESTART,
    Kind.TRAFFIC_SHIFT,
)


class Imbalances(msgspec.Struct):
    since: dict[str, int] = {}

    def diagnose(self, fabric: Fabric, docket: Docket) -> None:
        known, self.since = self.since, {}
        uneven: dict[str, tuple[Place, list[Place]]] = {}
        for switch in sorted(_suspects(fabric) | known.keys(), key=lambda name: (fabric.graph.tier(name) or 0, name)):
            uplinks = _usable_uplinks(fabric, switch)
            odd = _odd_uplink(fabric, uplinks, polls=1 if switch in known else UNEVEN_POLLS, lasting=switch in known)
            if odd is not None and not is_rerouted(fabric, docket, switch):
                self.since[switch] = known.get(switch) or fabric.levels.history(odd, "tx_bytes")[-UNEVEN_POLLS:][0][0]
                uneven[switch] = odd, uplinks
        shunned = {switch: _shunned_by(fabric, uplinks) for switch, (_, uplinks) in uneven.items()}
        for switch, (odd, uplinks) in uneven.items():
            subjects = [subject("balance", Place(switch))]
            if docket.absorb(subjects, 1, under=flow_subjects(uplinks) + link_subjects(uplinks)):
                continue
            agreeing = [other for other in uneven if shunned[other] == shunned[switch]]
            if (above := shunned[switch]) and len(agreeing) > 1:
                docket.file(_avoided(fabric, above, agreeing, min(map(self.since.__getitem__, agreeing))))
            else:
                docket.file(_imbalance(fabric, odd, uplinks, self.since[switch], subjects))


def _shunned_by(fabric: Fabric, uplinks: list[Place]) -> str | None:
    """The one switch above whose links all carry clearly less than every other uplink."""
    loads = sorted((fabric.utilisation(port) or 0, (fabric.graph.peer(port) or port).device) for port in uplinks)
    above = loads[0][1]
    others = [load for load, device in loads if device != above]
    return above if others and all(load * HOT <= min(others) for load, device in loads if device == above) else None


def _avoided(fabric: Fabric, switch: str, below: list[str], since: int) -> Case:
    """When several switches turn away from the same one above them, the fault is there."""
    case = shift_case(fabric, switch, since)
    case.summary = f"{switch} has stopped attracting its share of traffic, though its links and sessions are up"
    case.events = len(below)
    uplinks = [port for name in below for port in fabric.graph.uplinks(name)]
    case.explains = [*flow_subjects(uplinks), *(subject("balance", Place(name)) for name in below)]
    towards = [port for port in uplinks if (fabric.graph.peer(port) or port).device == switch]
    case.watch = [(towards[0], "tx_bytes")]
    for port in towards[:4]:
        case.measure(port, "tx_bytes")
    case.suspect("It has withdrawn routes, or advertises them as less preferred.")
    return case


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


def is_rerouted(fabric: Fabric, docket: Docket, switch: str) -> bool:
    """Whether a lost or slow link on this switch or those above it, or one that just returned, has moved its load."""
    graph = fabric.graph
    near = {switch, *(far.device for _, far in graph.cables(switch) if far.device not in graph.hosts)}
    for case in docket.cases:
        between_switches = all(place.device not in graph.hosts for place in case.cause)
        if case.kind in LOSS_OF_CAPACITY and between_switches:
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
