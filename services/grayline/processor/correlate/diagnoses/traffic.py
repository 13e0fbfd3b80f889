"""Load that moved lastingly on many ports, with no job and no change of state to account for it."""

from collections import Counter

import msgspec
import numpy as np

from grayline.model.clock import MINUTE, SECOND
from grayline.model.kinds import Kind, Severity
from grayline.model.names import Place
from grayline.model.units import counted
from grayline.processor.correlate.case import Case, Docket
from grayline.processor.correlate.fabric import Fabric

LOOK_EVERY = 10 * SECOND
# Polls compared: a steady stretch, a gap in which the change may fall, and a steady stretch after it.
BEFORE, GAP, AFTER = 8, 2, 4
STEADY = 0.1
MOVED = 0.2
MIN_RATE = 1e7
MIN_PORTS = 6
# Then the new load is the new normal.
NOTED_FOR = 3 * MINUTE
CAUSE_WINDOW = 3 * MINUTE


class Move(msgspec.Struct):
    port: Place
    before: float
    after: float


class Shifts(msgspec.Struct):
    since: int = 0
    moves: list[Move] = []

    def diagnose(self, fabric: Fabric, docket: Docket) -> None:
        if self.moves and fabric.tick > self.since + NOTED_FOR:
            self.moves = []
        if not self.moves and fabric.tick % LOOK_EVERY == 0:
            moves = _unexplained(fabric, _moves(fabric))
            if len(moves) >= MIN_PORTS:
                since = min(fabric.levels.history(move.port, "tx_bytes")[-AFTER - 1][0] for move in moves)
                if not _something_changed(fabric, docket, since):
                    self.since, self.moves = since, moves
        if self.moves:
            docket.file(_case(fabric, self.since, self.moves))


def _moves(fabric: Fabric) -> list[Move]:
    levels, table = fabric.levels, fabric.levels.table
    slots = levels.slots(np.arange(len(table.row_names)), "tx_bytes")
    slots = slots[slots >= 0]
    # Most ports are near their baseline; only the rest are worth their history.
    value, baseline = table["value"][slots], table["baseline"][slots]
    slots = slots[np.abs(value - baseline) > np.maximum(MOVED / 2 * baseline, MIN_RATE / 2)]
    rates = levels.recent(slots, BEFORE + GAP + AFTER)
    earlier, later = np.sort(rates[:, :BEFORE]), np.sort(rates[:, -AFTER:])
    before, after = earlier[:, BEFORE // 2], later[:, AFTER // 2]
    scale = np.maximum(before, after)
    steady = (earlier[:, -2] - earlier[:, 1] <= 2 * STEADY * scale) & (later[:, -1] - later[:, 0] <= 2 * STEADY * scale)
    moved = steady & np.isfinite(rates).all(axis=1) & (np.abs(after - before) >= np.maximum(MOVED * scale, MIN_RATE))
    found = (Move(table.place(slots[each]), float(before[each]), float(after[each])) for each in np.flatnonzero(moved))
    return sorted(found, key=lambda move: move.port)


def _unexplained(fabric: Fabric, moves: list[Move]) -> list[Move]:
    """Leaves out host links, and the links above hosts whose own load has changed: that is the work, not the fabric."""
    if len(moves) < MIN_PORTS:
        return []
    graph = fabric.graph
    restless: dict[str, bool] = {}
    kept = []
    for move in moves:
        lower = min(
            (end.device for end in (move.port, graph.peer(move.port) or move.port)),
            key=lambda name: graph.tier(name) or 0,
        )
        if lower not in restless:
            restless[lower] = lower in graph.hosts or _load_changed(fabric, sorted(graph.hosts_below(lower)))
        if not restless[lower] and move.port.device not in graph.hosts:
            kept.append(move)
    return kept


def _load_changed(fabric: Fabric, hosts: list[str]) -> bool:
    """Whether any of these hosts' links has varied in the polls that are compared."""
    nics, ports, _ = fabric.groups.host_rows(hosts)
    for rows, metric in ((ports, "rx_bytes"), (nics, "rdma_tx_bytes")):
        slots = fabric.levels.slots(rows, metric)
        if (slots >= 0).any():
            rates = np.nan_to_num(fabric.levels.recent(slots[slots >= 0], BEFORE + GAP + AFTER))
            before, after = np.median(rates[:, :BEFORE], axis=1), np.median(rates[:, -AFTER:], axis=1)
            return bool((np.abs(after - before) > np.maximum(STEADY * np.maximum(before, after), MIN_RATE)).any())
    return False


def _something_changed(fabric: Fabric, docket: Docket, since: int) -> bool:
    horizon = since - CAUSE_WINDOW
    jobs = (max(run.started_at, run.ended_at or 0) for run in fabric.jobs.runs.values())
    ports = (
        max(history.changed_at, *history.activity(), 0)
        for port, history in fabric.ports.ports.items()
        if _carried(fabric, port)
    )
    sessions = (
        each.changed_at for device in fabric.sessions.devices for each in fabric.sessions.of(device) if each.changes
    )
    cases = (case.since for case in docket.cases if case.disrupts and case.kind not in (Kind.LINK_DOWN, Kind.LINK_FLAP))
    moving = any(case.kind in (Kind.ECMP_IMBALANCE, Kind.PFC_STORM, Kind.SWITCH_RESTART) for case in docket.cases)
    return moving or any(time >= horizon for times in (jobs, ports, sessions, cases) for time in times)


def _carried(fabric: Fabric, port: Place) -> bool:
    """An unused port that flaps moves no traffic."""
    rates = [value for metric in ("tx_bytes", "rx_bytes") for _, value in fabric.levels.history(port, metric)]
    return not rates or max(rates) >= MIN_RATE


def _case(fabric: Fabric, since: int, moves: list[Move]) -> Case:
    lost: Counter[str] = Counter()
    for move in moves:
        lost[(fabric.graph.peer(move.port) or move.port).device] += round(move.before - move.after)
    guess = max(sorted(lost), key=lambda device: abs(lost[device]))
    case = Case(fabric, Kind.TRAFFIC_SHIFT, [Place(guess)], since, ["traffic"])
    case.summary = f"Load moved on {counted(len(moves), 'port')} with nothing to explain it, most of it towards {guess}"
    case.events, case.jobs = len(moves), fabric.jobs_crossing(Place(guess), since)
    for move in sorted(moves, key=lambda move: -abs(move.after - move.before))[:6]:
        if level := fabric.levels.current(move.port, "tx_bytes"):
            case.show(level._replace(baseline=move.before))
    case.suspect("A route was withdrawn or black-holed, or the hashing changed. The device is a best guess.")
    case.rule_out("state_change", "No link or session that carries traffic changed state at the time.", [])
    if fabric.jobs.runs:
        case.rule_out("job_change", "No job started or ended at the time.", [])
    else:
        case.cannot_rule_out("job_change", "No scheduler is read, so a job may have started or ended.")
        # On a RoCE fabric that is by far the likeliest reason.
        if any(fabric.levels.last(move.port, "pfc_rx_frames") for move in moves):
            case.severity = Severity.INFO
    return case
