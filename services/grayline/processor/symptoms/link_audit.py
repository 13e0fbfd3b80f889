"""What one port's own past cannot show: bytes that go missing on a link, and errors that it has always had."""

import msgspec
import numpy as np

from grayline.model.clock import SECOND
from grayline.model.names import Place
from grayline.model.telemetry.digests import AT_THRESHOLD
from grayline.processor.detect.traits import limit_of
from grayline.processor.series import Array, group_medians
from grayline.processor.state.fabric import Fabric
from grayline.processor.state.peers import MIN_GROUP
from grayline.processor.symptoms.index import Symptom, Symptoms
from grayline.processor.symptoms.measures import BYTES_LOST, RETRANSMISSIONS, WATERMARKS

AUDIT_EVERY = 30 * SECOND
POLLS = 4
# One burst can straddle two polls.
MISSING_POLLS = 3
# RoCE resends a whole window for each lost packet, so this much loss takes most of a link's goodput.
LOSS = 0.005
# Where a port's two directions do not move together, polls at different times differ by chance, and by this many
# times their noise for several polls in a row very seldom.
NOISES = 6
# Noise that is judged from fewer polls comes out far too low on some link of a large site.
NOISE_POLLS = 10
MIN_RATE = 1e8
# A rate that a port has always had counts from its floor on, if it is this many times its peers' and does harm.
HABITS = ("crc_errors", "rdma_symbol_errors", "queue_drops")
OVER_PEERS = 20
FULLER_THAN_PEERS = 3
_BYTES = (("rx_bytes", "tx_bytes"), ("rdma_rx_bytes", "rdma_tx_bytes"))


class LinkAudit(msgspec.Struct):
    # By the port that receives too little: since when, and the share that is missing.
    losing: dict[Place, tuple[int, float]] = {}
    # By metric and port: since when.
    habits: dict[str, dict[Place, int]] = {}

    def observe(self, fabric: Fabric, symptoms: Symptoms) -> None:
        if fabric.tick % AUDIT_EVERY == 0:
            found = {port: loss for pair in _BYTES for port, loss in _losses(fabric, *pair, set(self.losing)).items()}
            self.losing = {port: (self.losing.get(port, loss)[0], loss[1]) for port, loss in sorted(found.items())}
            self.habits = {metric: self._habits(fabric, metric) for metric in HABITS}
        for port, (since, share) in self.losing.items():
            strength = AT_THRESHOLD * share / LOSS
            symptoms.add(BYTES_LOST, [port], Symptom(since, strength, strength))
        for metric, ports in self.habits.items():
            for port, since in ports.items():
                strength = AT_THRESHOLD * (fabric.series.value(port, metric) or 0) / _floor(fabric, metric)
                symptoms.add(metric, [port], Symptom(since, max(strength, AT_THRESHOLD), strength))

    def _habits(self, fabric: Fabric, metric: str) -> dict[Place, int]:
        groups, series, known = fabric.groups, fabric.series, self.habits.get(metric, {})
        values, floor = series.values(groups.rows, metric), _floor(fabric, metric)
        if not (values >= floor).any():
            return {}
        usual = np.nan_to_num(group_medians(groups.groups, values, MIN_GROUP))
        high = np.flatnonzero((values >= floor) & (values >= OVER_PEERS * usual))
        rows = groups.rows[high]
        steady = (series.recent(rows, metric, POLLS) > 0).all(axis=1) & (2 * series.baselines(rows, metric) >= floor)
        ports = [groups.ports[each] for each in high[steady].tolist()]
        harmful = (port for port in ports if port in known or _does_harm(fabric, port))
        return {port: known.get(port) or series.history(port, metric)[0][0] for port in sorted(harmful)}


def _floor(fabric: Fabric, metric: str) -> float:
    return limit_of(metric, fabric.tuning).floor or np.inf


def _does_harm(fabric: Fabric, port: Place) -> bool:
    return any(is_fullest(fabric, port, metric) for metric in WATERMARKS) or bool(_nics_miss_packets(fabric, port))


def is_fullest(fabric: Fabric, port: Place, watermark: str) -> bool:
    """Whether its buffer is far fuller than its peers'. Beside empty ones, it must be a symptom by itself."""
    own, peers = fabric.series.value(port, watermark) or 0, fabric.groups.peer_median(port, watermark)
    return own > FULLER_THAN_PEERS * peers if peers else fabric.anomalous_since(port, watermark) is not None


def _nics_beside(fabric: Fabric, port: Place) -> list[Place]:
    graph, lower = fabric.graph, fabric.graph.lower_end(port)
    if lower.device in graph.hosts:
        return [lower]
    return [far for _, far in graph.cables(lower.device) if far.device in graph.hosts]


def _nics_miss_packets(fabric: Fabric, port: Place) -> bool | None:
    """Those next to its link, as senders or as receivers. None where none of them counts that."""
    series, nics = fabric.series, _nics_beside(fabric, port)
    counts = np.concatenate([series.recent(series.rows(nics), metric, 2 * POLLS) for metric in RETRANSMISSIONS])
    return bool(((counts > 0).sum(axis=1) >= MISSING_POLLS).any()) if np.isfinite(counts).any() else None


def _losses(fabric: Fabric, received: str, sent: str, known: set[Place]) -> dict[Place, tuple[int, float]]:
    """A link's ends are polled at different times. A port's bytes in over its bytes out are of one moment, however, and
    that ratio is the inverse of the far end's unless the link loses some."""
    series, (near, far) = fabric.series, fabric.groups.link_rows
    if received not in series.metrics or not len(near):
        return {}
    counters = [(rows, metric) for rows in (near, far) for metric in (received, sent)]
    latest = [series.values(*counter) for counter in counters]
    again = np.isin(near, ports := series.rows(known)) | np.isin(far, ports)
    suspects = np.flatnonzero((_missing(latest) >= LOSS) | (again & np.isfinite(sum(latest))))
    # Most differ by chance, and that shows in a few polls.
    lately = _missing([series.recent(rows[suspects], metric, POLLS) for rows, metric in counters])
    suspects = suspects[(lately.min(axis=1) >= LOSS) | again[suspects]]
    missing = _missing([series.recent(rows[suspects], metric).astype(np.float64) for rows, metric in counters])
    steady = ~again[suspects] & (np.isfinite(missing).sum(axis=1) >= NOISE_POLLS)
    steady[steady] = missing[steady, -POLLS:].mean(axis=1) >= NOISES * _noise(missing[steady])
    kept, found = steady | again[suspects], {}
    for number, shares in zip(suspects[kept].tolist(), missing[kept], strict=True):
        ends = series.components.place_at(near[number]), series.components.place_at(far[number])
        recent = shares[-POLLS:]
        if again[number]:
            # It holds through a checkpoint, when too little is sent to tell.
            if not (shares[np.isfinite(shares)][-2:] < LOSS).all() or np.isnan(shares).all():
                port = next(end for end in ends if end in known)
                found[port] = 0, float(np.nanmax([LOSS, *recent]))
        else:
            shortfalls = [_shortfall(fabric, *pair, received, sent) for pair in (ends, ends[::-1])]
            port = ends[int(np.argmax(shortfalls))]
            both_ways = sum(max(each, 0) for each in shortfalls)
            if both_ways >= max(LOSS, recent.mean() / 2) and _nics_miss_packets(fabric, port) is not False:
                found[port] = _losing_since(fabric, port, received), float(np.median(recent))
    return found


def _losing_since(fabric: Fabric, port: Place, received: str) -> int:
    """The bytes need a steady load to show a loss, so the NICs beside the link may have felt it much sooner."""
    felt = [fabric.anomalous_since(nic, metric) for nic in _nics_beside(fabric, port) for metric in RETRANSMISSIONS]
    return min(filter(None, [fabric.series.history(port, received)[-POLLS][0], *felt]))


def _noise(shares: Array) -> Array:
    """Of each row from poll to poll, so that the step at which the loss began hardly counts."""
    steps = np.sort(np.abs(np.diff(shares)))
    middle: Array = steps[np.arange(len(steps)), np.isfinite(steps).sum(axis=1) // 2]
    return middle


def _missing(rates: list[Array]) -> Array:
    near_in, near_out, far_in, far_out = (np.where(each >= MIN_RATE, each, np.nan) for each in rates)
    missing: Array = 1 - near_in / near_out * far_in / far_out
    return missing


def _shortfall(fabric: Fabric, port: Place, far: Place, received: str, sent: str) -> float:
    """The share of what `far` sent that `port` did not receive, over the time that the last polls of both cover."""
    series = [np.array(fabric.series.history(*each)[-POLLS - 1 :]) for each in ((port, received), (far, sent))]
    start, end = max(each[0, 0] for each in series), min(each[-1, 0] for each in series)
    totals = []
    for times, rates in (each.T for each in series):
        sums = np.concatenate([[0], np.cumsum(rates[1:] * np.diff(times))])
        totals.append(np.diff(np.interp([start, end], times, sums))[0])
    return float(1 - totals[0] / totals[1]) if end > start and totals[1] > 0 else 0.0
