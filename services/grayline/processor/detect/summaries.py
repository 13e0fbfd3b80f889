"""Chooses what the correlator is told of each series in a tick, by the rules of processor/detail.py."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from grayline.model.clock import MINUTE
from grayline.model.telemetry.digests import CONSTANT, DETAIL, IN_RANGE, LAPSED, SAMPLED
from grayline.processor.detail import NOISY
from grayline.processor.detect.baselines import SIGMA, known_baselines
from grayline.processor.detect.recent import RecentSamples
from grayline.processor.detect.stretches import ByMetric
from grayline.processor.detect.table import Field, SeriesTable
from grayline.processor.series import NO_SLOT, Array
from grayline.processor.timelines import MIN_FRESHNESS

FIELDS = {
    # What the correlator was last told: SAMPLED, CONSTANT or IN_RANGE, perhaps with LAPSED and _REPEAT. 0 at first.
    "told": Field("u1"),
    # Of a noisy series: whether its last sample was unusual, and the minute until which it is sent.
    "unusual": Field("?"),
    "sent_until": Field("<i4"),
}
_KIND, _REPEAT = DETAIL ^ LAPSED, DETAIL + 1
# Two samples in a row that are this many standard deviations, and this share, from their baseline are a step. The
# correlator asks twice as much of a series before it calls it the outlier of a slowed job.
STEP_NOISES, STEP_SHARE = 3, 0.05
# It covers the search for a slowed job's outliers, and the evidence of a recovery.
SENT_FOR_MINUTES = 10


class Outgoing(NamedTuple):
    """The slots that a tick's digest speaks of."""

    # Their newest sample is sent.
    sampled: ByMetric
    # Their recent samples are sent, since they were summarised until now.
    started: Array
    # Their new summary is sent.
    summarised: Array
    # Measured in this tick, and not of a metric that is always sent.
    polled: ByMetric


def told_details(table: SeriesTable, slots: Array) -> Array:
    details: Array = table.read("told", slots) & DETAIL
    return details


class Summariser:
    def __init__(self, table: SeriesTable, recent: RecentSamples, owns: Callable[[str], bool]) -> None:
        self._table, self._recent, self._owns = table, recent, owns

    def repeat(self) -> None:
        """Has each summary sent again with the next sample of its series."""
        told = self._table["told"]
        # Zeros take no memory until they are written.
        np.bitwise_or(told, _REPEAT, out=told, where=told != 0)

    def note_steps(self, fresh: ByMetric, traits: Array, tick: int) -> None:
        """Call it before the baselines learn from these samples."""
        table, noisy = self._table, fresh.only(traits["noisy"])
        for span, small in noisy.stretches(traits["negligible"]):
            slots = noisy.slots[span]
            baselines = known_baselines(table, slots)
            least = np.maximum(STEP_NOISES * SIGMA * table.read("noise", slots), STEP_SHARE * (abs(baselines) + small))
            unusual = abs(table.read("value", slots) - baselines) > least
            table["sent_until"][slots[unusual & table.read("unusual", slots)]] = tick // MINUTE + SENT_FOR_MINUTES
            table["unusual"][slots] = unusual

    def choose(self, fresh: ByMetric, traits: Array, limits: Array, troubled: Iterable[str], tick: int) -> Outgoing:
        """`troubled` are the devices whose logs or sessions show a symptom."""
        table, polled = self._table, fresh.only(~traits["compared"])
        self._recent.record_times(fresh.slots, table.read("value_at", fresh.slots))
        # The rest are constants that the correlator knows.
        slots = polled.slots[
            (table.read("value", polled.slots) != table.read("recorded", polled.slots))
            | (table.read("told", polled.slots) ^ CONSTANT | table.read("verdicts", polled.slots) != 0)
        ]
        values, columns = table.read("value", slots), table.read("column", slots)
        noisy = traits["noisy"].take(columns)
        # One sample does not show a noisy series to be constant.
        moving = noisy & np.isnan(table.read("recorded", slots))
        moving |= self._recent.record_values(slots, values)
        # Errors that a port has always had are no anomaly, but the correlator weighs them against the port's peers.
        floors = np.where(traits["counter"] & (limits["floor"] > 0) & ~traits["noisy"], limits["floor"], np.inf)
        erring = slots[values >= floors.take(columns)]
        watched = self._watch([*troubled, *self._with_symptoms(fresh, erring, tick)], tick)

        hidden = noisy & (table.read("sent_until", slots) <= tick // MINUTE)
        sent = (moving & ~hidden) | (table.read("verdicts", slots) != 0)
        # Each count of a tally is an event of its own, even when it equals the last.
        sent |= traits["tally"].take(columns) & (values != 0)
        wanted = np.where(sent, np.uint8(SAMPLED), np.where(moving, np.uint8(IN_RANGE), np.uint8(CONSTANT)))
        told, table["told"][slots] = table.read("told", slots), wanted
        # A series that is new to the correlator has no past to bring.
        continued = told & _KIND <= SAMPLED
        watched = watched[table.read("told", watched) & _KIND == IN_RANGE]
        table["told"][watched] = SAMPLED
        return Outgoing(
            fresh.only(traits["compared"]).joined(ByMetric.of(slots[sent & continued], table)),
            np.concatenate([slots[sent & ~continued], watched]),
            np.concatenate([slots[~sent & (wanted != told)], self._lapse(tick)]),
            polled,
        )

    def _with_symptoms(self, fresh: ByMetric, erring: Array, tick: int) -> list[str]:
        """The devices that have an anomaly, an erring port, or a port that has just gone up or down."""
        table = self._table
        ports = fresh.of_column(table.columns.get("oper_up", NO_SLOT))
        states = table.read("value", ports)
        toggled, table["recorded"][ports] = ports[abs(states - table.read("recorded", ports)) > 0], states
        anomalous = np.flatnonzero(table["anomalous"][: table.size])
        anomalous = anomalous[self._recent.are_current(anomalous, tick)]
        return table.devices_of(table.read("row", np.concatenate([anomalous, erring, toggled])))

    def _watch(self, devices: Iterable[str], tick: int) -> Array:
        """Has the noisy series of these devices sent for a while, and returns them."""
        table = self._table
        if not len(rows := table.rows_on(set(devices))):
            return rows
        slots = np.concatenate(
            [rows[:0], *(table.existing(rows, metric) for metric in sorted(NOISY & {*table.columns}))]
        )
        watched: Array = slots[slots != NO_SLOT]
        table["sent_until"][watched] = tick // MINUTE + SENT_FOR_MINUTES
        return watched

    def _lapse(self, tick: int) -> Array:
        """Marks the summarised series whose last sample has just grown too old, and returns those of its own."""
        table = self._table
        told = table["told"][: table.size]
        # CONSTANT and IN_RANGE share a bit.
        quiet = np.flatnonzero(
            (told & (CONSTANT | LAPSED) == CONSTANT) & (table["value_at"][: table.size] < tick - MIN_FRESHNESS)
        )
        lapsed: Array = quiet[~self._recent.are_current(quiet, tick)]
        if not len(lapsed):
            return lapsed
        told[lapsed] |= LAPSED
        rows = table.read("row", lapsed)
        own: Array = lapsed[np.isin(rows, table.rows_on(filter(self._owns, table.devices_of(rows))))]
        return own
