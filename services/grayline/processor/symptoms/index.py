"""One tick's symptoms, from the detect workers and from the trackers in this folder, by measure and place."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from grayline.model.metrics import catalogue
from grayline.model.names import Place
from grayline.model.telemetry.digests import AT_THRESHOLD, CERTAIN
from grayline.processor.state.anomalies import by_place, earliest_onsets
from grayline.processor.state.fabric import Fabric

if TYPE_CHECKING:
    from grayline.processor.diagnose.hypothesis import Hypothesis

Key = tuple[Place, str]


class Symptom(NamedTuple):
    since: int
    # In units of its own noise: the most that it has shown, and what it shows in this tick.
    peak: float = CERTAIN
    now: float = CERTAIN
    # When it last grew much worse, or happened again.
    renewed_at: int = 0
    recurring: bool = False


class Vague(NamedTuple):
    """A symptom that faults of any kind can cause, such as an unknown log line, and that says itself which."""

    key: Key
    fits: Callable[["Hypothesis"], bool]
    # Called with the other fault that turns out to explain it.
    on_explained: Callable[["Hypothesis"], None] | None = None


class Symptoms:
    """A measure is a metric of the catalogue, or a name that a tracker gives."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._added: dict[str, dict[Place, Symptom]] = defaultdict(dict)
        self._onsets: dict[str, dict[Place, int]] = {}
        self._by_device: dict[str, dict[str, list[Place]]] = {}
        self.vague: list[Vague] = []

    def add(self, measure: str, places: Iterable[Place], symptom: Symptom) -> None:
        self._added[measure].update(dict.fromkeys(places, symptom))
        self._onsets.pop(measure, None)
        self._by_device.pop(measure, None)

    def measures(self) -> list[str]:
        return sorted({*self._added, *self._fabric.anomalous_metrics()})

    def at(self, measure: str) -> Mapping[Place, int]:
        """Where it shows, and since when."""
        if measure not in self._onsets:
            onsets = self._fabric.anomalous(measure) if measure in catalogue() else {}
            if added := self._added.get(measure):
                onsets = {place: added[place].since for place in sorted(added)} | onsets
            self._onsets[measure] = onsets
        return self._onsets[measure]

    def at_any(self, *measures: str) -> dict[Place, int]:
        """With the earliest onset at each place, in order of place."""
        return by_place(earliest_onsets(map(self.at, measures)))

    def by_device(self, measure: str) -> Mapping[str, list[Place]]:
        if measure not in self._by_device:
            index: dict[str, list[Place]] = {}
            for place in self.at(measure):
                index.setdefault(place.device, []).append(place)
            self._by_device[measure] = index
        return self._by_device[measure]

    def has(self, place: Place, *measures: str) -> bool:
        return any(place in self.at(measure) for measure in measures)

    def get(self, place: Place, measure: str) -> Symptom:
        if (added := self._added.get(measure, {}).get(place)) is not None:
            return added
        since, graded = self.at(measure)[place], self._fabric.grade(place, measure)
        if graded is None:
            return Symptom(since, AT_THRESHOLD, AT_THRESHOLD)
        (renewed_at, grade), value = graded, self._fabric.series.value(place, measure) or 0
        now = (value - grade.usual) / grade.scale if grade.scale else CERTAIN * (value != grade.usual)
        now = min(max(now, 0), CERTAIN)
        return Symptom(since, max(grade.strength, now), now, renewed_at, grade.recurring)
