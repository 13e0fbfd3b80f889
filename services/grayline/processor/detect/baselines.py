"""Judges each level against its limits and its own past, and learns from the ones that pass."""

import numpy as np

from grayline.model.digests import Anomaly
from grayline.processor.series import Array, Field, SeriesTable

FIELDS = {
    "baseline": Field("<f4", np.nan),
    "learnt": Field("<u2"),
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
    return np.where(table["learnt"][slots] >= WARM_UP_SAMPLES, table["baseline"][slots], np.float32(np.nan))


def judge(table: SeriesTable, slots: Array, limits: Array) -> list[Anomaly]:
    """Returns the anomalies that began or ended with these levels."""
    limit = limits[table["column"][slots]]
    level = table["level"][slots]
    usual = known_baselines(table, slots) * limit["sign"] * limit["times"] + limit["margin"]
    # An unknown baseline is NaN: `maximum` keeps it and `fmin` then leaves the fixed limit alone in charge.
    out = level * limit["sign"] > np.fmin(np.maximum(limit["floor"], usual), limit["limit"])

    before, was_anomalous = table["verdicts"][slots], table["anomalous"][slots]
    verdicts = (before << 1 | out) & _LAST_FIVE
    onset = slots[out & (before == 0) & ~was_anomalous]
    table["out_since"][onset] = table["level_at"][onset]
    persists = out & (np.bitwise_count(verdicts) >= limit["persist"])
    anomalous = persists | (was_anomalous & (verdicts & _LAST_THREE != 0))
    table["verdicts"][slots], table["anomalous"][slots] = verdicts, anomalous

    _learn(table, slots[~out & ~anomalous & ~table["pinned"][slots]])
    return [_anomaly(table, slot) for slot in slots[anomalous != was_anomalous].tolist()]


def relearn(table: SeriesTable, slots: Array) -> list[Anomaly]:
    """Forgets these series' past, unless it is pinned, and returns the anomalies that end with it."""
    slots = np.unique(slots[~table["pinned"][slots]])
    ended = slots[table["anomalous"][slots]]
    table["learnt"][slots] = table["verdicts"][slots] = table["anomalous"][slots] = 0
    return [_anomaly(table, slot) for slot in ended.tolist()]


def abandon(table: SeriesTable, slots: Array) -> list[Anomaly]:
    """Ends the anomalies of series that are about to be forgotten; nothing else would, if they came back healthy."""
    table["pinned"][slots] = False
    return relearn(table, slots)


def _learn(table: SeriesTable, slots: Array) -> None:
    learnt = np.minimum(table["learnt"][slots] + 1, MEMORY_SAMPLES)
    level, baseline = table["level"][slots], table["baseline"][slots]
    table["baseline"][slots] = np.where(learnt == 1, level, baseline + (level - baseline) / learnt)
    table["learnt"][slots] = learnt


def _anomaly(table: SeriesTable, slot: int) -> Anomaly:
    place = table.place(slot)
    since, active = int(table["out_since"][slot]), bool(table["anomalous"][slot])
    return Anomaly(place.device, place.component or "", table.metric(slot), since, active)
