"""A possible cause, with the symptoms that it would explain."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from grayline.model.clock import MINUTE
from grayline.model.incidents.kinds import Kind, Severity
from grayline.model.names import Place
from grayline.processor.diagnose.argument import Argument
from grayline.processor.diagnose.scene import Scene
from grayline.processor.faults.playbooks import playbook
from grayline.processor.symptoms.index import Key, Symptom
from grayline.topology.jobs import JobRun

# An effect can be seen this long before its cause is, on top of the time between polls.
SEEN_EARLY = MINUTE
Describe = Callable[["Hypothesis"], None]


class Hypothesis(Argument):
    def __init__(self, scene: Scene, kind: Kind, cause: Sequence[Place], since: int, fingerprints: list[str]) -> None:
        super().__init__(scene.fabric, cause, since)
        self.scene, self.kind, self.fingerprints = scene, kind, fingerprints
        # The symptoms that it was proposed for. It is selected only for one that nothing else explains.
        self.signs: list[Key] = []
        # Its signs, and the other symptoms that it predicts and that are there; by measure.
        self.explained: dict[str, set[Place]] = defaultdict(set)
        # The weight of what it predicts and was measured healthy.
        self.against = 0.0
        self.severity = Severity.WARNING
        self.team: str = playbook(kind).team
        # Which of its playbook's `causes` gives the advice.
        self.advice = ""
        # It explains its symptoms as no fault at all, such as a rate that the port's peers share.
        self.harmless = False
        # It is a mere difference, and is harmless unless a job has slowed with it.
        self.needs_harm = False
        # An error, a lost link or a failed part, which no traffic can avoid. Under a running job it is critical.
        self.hard = False
        # False for a standing condition, such as a worn drive, that cannot account for a job's trouble.
        self.disrupts = True
        # The slowdown that it accounts for by its size, however long it took to grow to that.
        self.slows_by = 0.0
        # Traffic can go around it.
        self.redundant = False
        # When it lost all that was in flight, which holds a job up for a step or two.
        self.interruptions: list[int] = []
        # It was not measured at the cause itself.
        self.inferred = False
        # Until then it holds its symptoms and is not published, while slower evidence comes in.
        self.ready_at = 0
        # For a broken part that is only remembered: when it last showed its fault.
        self.last_sign: int | None = None
        # Series that must be measured for the fault's absence to count as health.
        self.watch: list[tuple[Place, str]] = []
        # The job whose end is also the end of the fault, since its series stop with it.
        self.ends_with_job: str | None = None
        # Fingerprints of earlier findings that it accounts for, although their symptoms are gone.
        self.supersedes: list[str] = []
        # Writes the argument. Most hypotheses are never selected, and are spared it.
        self.describe: Describe | None = None

    @cached_property
    def jobs(self) -> list[JobRun]:
        """Those that use the cause. A kind may set others."""
        return self.fabric.jobs.crossing(self.fabric.graph, self.cause, self.since)

    @cached_property
    def slack(self) -> int:
        return SEEN_EARLY + self.fabric.presence.round_of(place.device for place in self.cause)

    @property
    def is_standing(self) -> bool:
        return any(each in self.scene.standing for each in self.fingerprints)

    def shown_by(self, places: Iterable[Place], *measures: str) -> None:
        """Takes as its signs those of `measures` that `places` show."""
        for place in places:
            for measure in measures:
                if place in self.scene.symptoms.at(measure) and (place, measure) not in self.signs:
                    self.signs.append((place, measure))
                    self.explained[measure].add(place)

    def symptoms(self) -> Iterator[Symptom]:
        """Of its signs."""
        return (self.scene.symptoms.get(*key) for key in self.signs)

    def predicts(self, places: Collection[Place], measures: Iterable[str], until: int | None = None) -> None:
        """A cause explains only what began with it or after it, and no later than `until`."""
        for measure in measures:
            if onsets := self.scene.symptoms.at(measure):
                earliest, latest = self.since - self.slack, until or self.fabric.tick
                showing = onsets.keys() & places
                self.explained[measure].update([each for each in showing if earliest <= onsets[each] <= latest])

    def predicts_on(
        self,
        devices: Collection[str],
        measures: Iterable[str],
        until: int | None = None,
        where: Callable[[Place], bool] | None = None,
    ) -> None:
        for measure in measures:
            if index := self.scene.symptoms.by_device(measure):
                names = [name for name in index if name in devices] if len(index) < len(devices) else devices
                places = [place for name in names for place in index.get(name, ())]
                self.predicts(places if where is None else list(filter(where, places)), [measure], until)

    def explains(self, key: Key) -> bool:
        return key[0] in self.explained.get(key[1], ())

    def sort_key(self) -> tuple[int, str, list[str]]:
        """Breaks ties, so that the order in which hypotheses were proposed cannot."""
        return self.since, self.kind, self.fingerprints
