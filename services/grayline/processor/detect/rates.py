"""Turns readings into levels: a gauge as read, a counter as its rate. What cannot be trusted gives no level."""

import numpy as np

from grayline.model.clock import MINUTE, SECOND
from grayline.processor.detect.intake import Readings
from grayline.processor.series import Array, Field, SeriesTable

FIELDS = {
    "reading": Field("<f8", np.nan),
    "received": Field("<i8"),
    "stamped": Field("<i8"),
    # The last reading before a fall, for one poll: a counter that is back above it was misread, or has two sources.
    "before_fall": Field("<f4", np.inf),
    "level": Field("<f4", np.nan),
    "level_at": Field("<i8"),
}
# Two exporters of one counter can be scraped moments apart; a rate between them would be noise.
MIN_INTERVAL = SECOND // 2
MAX_INTERVAL = 15 * MINUTE
# float32 rounds `before_fall`.
_ROUNDING = 1 - 1e-6


def measure(table: SeriesTable, readings: Readings, traits: Array) -> Array:
    """Stores the readings and their levels, and returns the slots that have a new level."""
    trait = traits[table["column"][readings.slots]]
    elapsed = readings.received - table["received"][readings.slots]
    usable = trait["known"] & np.where(
        trait["counter"], (elapsed >= MIN_INTERVAL) & (readings.values >= 0), elapsed > 0
    )
    if not usable.all():
        readings, trait, elapsed = readings.where(usable), trait[usable], elapsed[usable]
    slots, values = readings.slots, readings.values

    previous = table["reading"][slots]
    increase = values - previous
    rate = increase * SECOND / _interval(elapsed, readings.stamped, table["stamped"][slots])
    resumed = values >= table["before_fall"][slots] * _ROUNDING
    trusted = (increase >= 0) & ~resumed & (elapsed <= MAX_INTERVAL) & (rate <= trait["max_rate"])
    trusted &= (values != trait["ceiling"]) | (increase > 0)
    level = np.where(trait["counter"], np.where(trait["tally"], increase, rate), values)
    measured = (trusted | ~trait["counter"]) & (np.abs(level) <= np.finfo(np.float32).max)

    table["reading"][slots] = values
    table["received"][slots] = readings.received
    table["stamped"][slots] = readings.stamped
    fell = (increase < 0) & (previous <= np.finfo(np.float32).max)
    table["before_fall"][slots] = np.where(fell, previous, np.inf)
    fresh: Array = slots[measured]
    table["level"][fresh] = level[measured]
    table["level_at"][fresh] = readings.received[measured]
    return fresh


def _interval(elapsed: Array, stamped: Array, stamped_before: Array) -> Array:
    """The device's own interval where it is credible. Some stamp in the wrong unit, or with the last change."""
    by_device = stamped - stamped_before
    credible = (stamped_before > 0) & (by_device * 2 >= elapsed) & (by_device <= elapsed * 2) & (by_device > 0)
    return np.maximum(np.where(credible, by_device, elapsed), 1)
