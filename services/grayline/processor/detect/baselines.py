"""Judges each level against its limits and its own past, and learns from the ones that pass."""

import numpy as np

from grayline.model.digests import Anomaly
from grayline.processor.detect.stretches import ByMetric
from grayline.processor.series import Array, Field, SeriesTable

FIELDS = {
    "baseline": Field("<f4", np.nan),
    "learnt": Field("u1"),
    "pinned": Field("?"),
    # One bit for each recent sample, the newest lowest: set where it was out of line.
    "verdicts": Field("u1"),
    "out_since": Field("<i8"),
    "anomalous": Field("?"),
}
WARM_UP_SAMPLES = 4
# About half an hour of ten-second polls.
MEMORY_SAMPLES = 200
_LAST_FIVE, _LAST_THREE = 0b11111, 0b111


def known_baselines(table: SeriesTable, slots: Array) -> Array:
    return _known(table.read("learnt", slots), table.read("baseline", slots))


def _known(learnt: Array, baseline: Array) -> Array:
    warm = learnt >= WARM_UP_SAMPLES
    return baseline if warm.all() else np.where(warm, baseline, np.float32(np.nan))


def judge(table: SeriesTable, fresh: ByMetric, limits: Array) -> list[Anomaly]:
    """Returns the anomalies that began or ended with these levels."""
    return [anomaly for span, limit in fresh.stretches(limits) for anomaly in _judge(table, fresh.slots[span], limit)]


def _judge(table: SeriesTable, slots: Array, limit: Array) -> list[Anomaly]:
    level, learnt, baseline = (table.read(field, slots) for field in ("level", "learnt", "baseline"))
    out = _out_of_line(level, _known(learnt, baseline), limit)
    frozen, changed = table.read("pinned", slots), []
    # An anomalous series has a verdict against it, so the rest have nothing to record.
    if len(watched := np.flatnonzero(out | table.read("verdicts", slots).astype(bool))):
        persist = limit["persist"][watched] if limit.ndim else limit["persist"]
        changed = _record(table, slots[watched], out[watched], persist)
        frozen[watched] |= out[watched] | table["anomalous"][slots[watched]]
    if frozen.any():
        slots, level, learnt, baseline = (column[~frozen] for column in (slots, level, learnt, baseline))
    _learn(table, slots, level, learnt, baseline)
    return changed


def _out_of_line(level: Array, baseline: Array, limit: Array) -> Array:
    signed = level * limit["sign"]
    out: Array = signed > limit["limit"]
    # Most levels are under their floor. An unknown baseline is NaN, and leaves the fixed limit alone in charge.
    if (high := signed > limit["floor"]).any():
        out |= high & (signed > baseline * limit["sign"] * limit["times"] + limit["margin"])
    return out


def _record(table: SeriesTable, slots: Array, out: Array, persist: Array) -> list[Anomaly]:
    before, was_anomalous = table["verdicts"][slots], table["anomalous"][slots]
    verdicts = (before << 1 | out) & _LAST_FIVE
    onset = slots[out & (before == 0) & ~was_anomalous]
    table["out_since"][onset] = table["level_at"][onset]
    persists = out & (np.bitwise_count(verdicts) >= persist)
    anomalous = persists | (was_anomalous & (verdicts & _LAST_THREE != 0))
    table["verdicts"][slots], table["anomalous"][slots] = verdicts, anomalous
    return _anomalies(table, slots[anomalous != was_anomalous])


def relearn(table: SeriesTable, slots: Array) -> list[Anomaly]:
    """Forgets these series' past, unless it is pinned, and returns the anomalies that end with it."""
    slots = np.unique(slots[~table["pinned"][slots]])
    ended = slots[table["anomalous"][slots]]
    table["learnt"][slots] = table["verdicts"][slots] = table["anomalous"][slots] = 0
    return _anomalies(table, ended)


def abandon(table: SeriesTable, slots: Array) -> list[Anomaly]:
    """Ends the anomalies of series that are about to be forgotten; nothing else would, if they came back healthy."""
    table["pinned"][slots] = False
    return relearn(table, slots)


def _learn(table: SeriesTable, slots: Array, level: Array, learnt: Array, baseline: Array) -> None:
    if learnt.min(initial=MEMORY_SAMPLES) < MEMORY_SAMPLES:
        baseline = np.where(learnt == 0, level, baseline)
        table["learnt"][slots] = learnt = learnt + (learnt < MEMORY_SAMPLES)
    table["baseline"][slots] = baseline + (level - baseline) / learnt


def _anomalies(table: SeriesTable, slots: Array) -> list[Anomaly]:
    rows, columns, onsets, states = (
        table[name][slots].tolist() for name in ("row", "column", "out_since", "anomalous")
    )
    places = (table.row_names[row].partition("\t") for row in rows)
    return [
        Anomaly(device, component, table.column_names[column], since, active)
        for (device, _, component), column, since, active in zip(places, columns, onsets, states, strict=True)
    ]
