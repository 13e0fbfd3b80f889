"""The series that the detect workers have found anomalous."""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np

from grayline.model.names import Place, in_order
from grayline.model.telemetry.digests import Anomaly, Deviation, Restated
from grayline.processor.components import NO_ROW
from grayline.processor.series import Array
from grayline.processor.state.store import SeriesStore
from grayline.topology.resolved import ResolvedGraph

# By metric: when each active anomaly began.
Onsets = dict[str, dict[Place, int]]
# By metric: when each one's strength was last told, and that strength.
Grades = dict[str, dict[Place, tuple[int, Deviation]]]


class Anomalies:
    def __init__(self, onsets: Onsets, grades: Grades, series: SeriesStore, graph: ResolvedGraph) -> None:
        self._onsets, self._grades, self._series, self._graph = onsets, grades, series, graph
        # Those of each metric that are still being measured, worked out once a tick.
        self._measured: Onsets = {}
        # The places of each metric's anomalies, in order, with their onsets and rows. A storm has 100,000.
        self._ordered: dict[str, tuple[list[Place], list[int], Array]] = {}

    def note(self, anomaly: Anomaly) -> None:
        onsets, grades = self._onsets.setdefault(anomaly.metric, {}), self._grades.setdefault(anomaly.metric, {})
        place = self._graph.own_copy(Place(anomaly.device, anomaly.component or None))
        self._ordered.pop(anomaly.metric, None)
        if not anomaly.active:
            onsets.pop(place, None)
            grades.pop(place, None)
            return
        if anomaly.grade is not None:
            grades[place] = (self._series.tick if place in onsets else anomaly.since), anomaly.grade
        onsets[place] = anomaly.since

    def restate(self, devices: list[Restated]) -> None:
        if not devices:
            return
        names = {each.device for each in devices}
        active = {(each.device, *series): since for each in devices for *series, since in each.anomalies}
        for metric, onsets in self._onsets.items():
            for place in [place for place in onsets if place.device in names]:
                if active.pop((place.device, place.component or "", metric), None) is None:
                    self.note(Anomaly(place.device, place.component or "", metric, 0, active=False))
        for (device, component, metric), since in active.items():
            self.note(Anomaly(device, component, metric, since))

    def end_tick(self) -> None:
        """Once its samples and anomalies have been taken in."""
        self._measured.clear()

    def forget_rows(self) -> None:
        """After the store has renumbered them."""
        self._ordered.clear()

    def measured(self, metric: str) -> dict[Place, int]:
        """Where `metric` is anomalous and still being measured, and since when; in order of place."""
        if metric not in self._measured:
            active = self._onsets.get(metric, {})
            if metric not in self._ordered or NO_ROW in self._ordered[metric][2]:
                places = in_order(active)
                self._ordered[metric] = places, [active[place] for place in places], self._series.rows(places)
            places, onsets, rows = self._ordered[metric]
            current = np.isfinite(self._series.values(rows, metric)).tolist() if active else ()
            self._measured[metric] = dict(compress(zip(places, onsets, strict=True), current))
        return self._measured[metric]


def earliest_onsets(groups: Iterable[Mapping[Place, int]]) -> dict[Place, int]:
    """Of each place that is in any of them."""
    found: dict[Place, int] = {}
    for onsets in filter(None, groups):
        earlier = {place: found[place] for place in found.keys() & onsets.keys() if found[place] < onsets[place]}
        found |= onsets
        found |= earlier
    return found


def by_place(onsets: Mapping[Place, int]) -> dict[Place, int]:
    return {place: onsets[place] for place in in_order(onsets)}
