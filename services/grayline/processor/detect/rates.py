"""Turns readings into values: a gauge as read, a counter as its rate. What cannot be trusted gives no value."""

import numpy as np

from grayline.model.clock import MINUTE, SECOND
from grayline.processor.detect.intake import SlotValues, TickReadings
from grayline.processor.detect.stretches import ByMetric
from grayline.processor.detect.table import Field, SeriesTable
from grayline.processor.series import Array

FIELDS = {
    "reading": Field("<f8", np.nan),
    "received": Field("<i8"),
    "stamped": Field("<i8"),
    # The last reading before a fall, for one poll: a counter that is back above it was misread, or has two sources.
    "before_fall": Field("<f4", np.inf),
    "value": Field("<f4", np.nan),
    "value_at": Field("<i8"),
}
# Two exporters of one counter can be scraped moments apart; a rate between them would be noise.
MIN_INTERVAL = SECOND // 2
MAX_INTERVAL = 15 * MINUTE
# float32 rounds `before_fall`.
_ROUNDING = 1 - 1e-6
_LARGEST = float(np.finfo(np.float32).max)


def measure(table: SeriesTable, arrivals: TickReadings, traits: Array) -> ByMetric:
    """Stores the readings and their values, and returns the slots that have a new value."""
    series = arrivals.series
    measured = np.empty(len(series.slots), bool)
    for span, trait in series.stretches(traits):
        measured[span] = _measure(table, arrivals.within(span), trait)
    if measured.all():
        return series
    lost = np.bincount(table["column"][series.slots[~measured]], minlength=len(series.counts))
    return ByMetric(series.slots[measured], series.counts - lost)


def _measure(table: SeriesTable, readings: SlotValues, trait: Array) -> Array:
    """Which of the readings gave a value."""
    slots, raw = readings.slots, readings.values
    elapsed = readings.received - table.read("received", slots)
    # Nearly always all are usable, which is quicker to see than which.
    plainly_usable = trait["known"].all() and elapsed.min() >= MIN_INTERVAL and raw.min() >= 0
    if not plainly_usable and not (usable := _usable(raw, elapsed, trait)).all():
        if usable.any():
            usable[usable] = _measure(table, readings.where(usable), trait[usable] if trait.ndim else trait)
        return usable

    value, trusted = _rates(table, readings, elapsed, trait) if trait["counter"].any() else (raw, None)
    measured: Array = np.abs(value) <= _LARGEST
    if trusted is not None:
        measured &= trusted
    table["reading"][slots] = raw
    table["received"][slots] = received = readings.received
    if not measured.all():
        slots, value, received = slots[measured], value[measured], received[measured]
    table["value"][slots] = value.astype(np.float32)
    table["value_at"][slots] = received
    return measured


def _usable(raw: Array, elapsed: Array, trait: Array) -> Array:
    counter = trait["counter"]
    usable: Array = trait["known"] & (elapsed >= np.where(counter, MIN_INTERVAL, 1)) & ((raw >= 0) | ~counter)
    return usable


def _rates(table: SeriesTable, readings: SlotValues, elapsed: Array, trait: Array) -> tuple[Array, Array]:
    """The values, and which can be trusted. A gauge among the counters is left as it is."""
    slots, raw = readings.slots, readings.values
    previous, before_fall = table.read("reading", slots), table.read("before_fall", slots)
    increase = raw - previous
    stamped_before = table.read("stamped", slots)
    rate = increase * SECOND / _interval(elapsed, readings.stamped, stamped_before)
    trusted = (increase >= 0) & (elapsed <= MAX_INTERVAL) & (rate <= trait["max_rate"])
    if (trait["ceiling"] >= 0).any():
        trusted &= (raw != trait["ceiling"]) | (increase > 0)
    # Zeros take no memory until they are written.
    if stamped_before.any() or readings.stamped.any():
        table["stamped"][slots] = readings.stamped
    fell = (increase < 0) & (previous <= _LARGEST)
    if fell.any() or np.isfinite(before_fall).any():
        trusted &= raw < before_fall * _ROUNDING
        table["before_fall"][slots] = np.where(fell, previous, np.inf)
    if trait.ndim:
        gauge = ~trait["counter"]
        return np.where(gauge, raw, np.where(trait["tally"], increase, rate)), trusted | gauge
    return increase if trait["tally"] else rate, trusted


def _interval(elapsed: Array, stamped: Array, stamped_before: Array) -> Array:
    """The device's own interval where it is credible. Some stamp in the wrong unit, or with the last change."""
    if not stamped_before.any():
        return elapsed
    by_device = stamped - stamped_before
    credible = (stamped_before > 0) & (by_device * 2 >= elapsed) & (by_device <= elapsed * 2)
    return by_device if credible.all() else np.where(credible, by_device, elapsed)
