"""The correlate stage: every partition's digests in, findings and topology out."""

from collections.abc import Iterator
from itertools import zip_longest
from operator import attrgetter

import msgspec

from grayline.model.clock import MINUTE, TICK
from grayline.model.encoding import snapshots
from grayline.model.encoding.packed import packs_within, runs_within
from grayline.model.incidents.findings import FindingBatch
from grayline.model.telemetry.digests import Digest
from grayline.model.topology import TopologyEvent
from grayline.model.tuning import Tuning
from grayline.processor import migration
from grayline.processor.diagnose.diagnosis import Conclusion, Diagnoser
from grayline.processor.diagnose.history import FaultHistory
from grayline.processor.diagnose.rule_errors import RuleErrors
from grayline.processor.publish.ended_keys import EndedKeys
from grayline.processor.publish.views import PublishedTopology, TopologyPublisher
from grayline.processor.state.fabric import Fabric, FabricState
from grayline.processor.symptoms.trackers import Trackers

# Together they fit a Kafka message.
FINDING_BYTES_PER_PART, HEALTHY_BYTES_PER_PART, RECOVERED_BYTES_PER_PART = 500_000, 150_000, 150_000
CHECKPOINT_VERSION = 2


class CorrelatorState(msgspec.Struct):
    # Version 1 did not state its number.
    version: int = 1
    tick: int = 0
    # The last (tick, part, whether it ended the tick) of each partition.
    progress: dict[int, tuple[int, int, bool]] = {}
    waiting: dict[int, list[Digest]] = {}
    fabric: FabricState = msgspec.field(default_factory=FabricState)
    trackers: Trackers = msgspec.field(default_factory=Trackers, name="diagnoses")
    publisher: TopologyPublisher = msgspec.field(default_factory=TopologyPublisher)
    history: FaultHistory = msgspec.field(default_factory=FaultHistory)
    errors: RuleErrors = msgspec.field(default_factory=RuleErrors, name="breakdowns")
    ended_keys: EndedKeys = msgspec.field(default_factory=EndedKeys, name="job_keys")


class Correlator:
    def __init__(self, tuning: Tuning, snapshot: bytes | None = None) -> None:
        state = self._state = CorrelatorState() if snapshot is None else snapshots.load(snapshot, CorrelatorState)
        if snapshot is not None and state.version == 1:
            self.fabric = migration.from_version_1(snapshot, tuning, state.fabric, state.history)
        else:
            self.fabric = Fabric(tuning, state.fabric)
        state.version = CHECKPOINT_VERSION

    def state(self) -> CorrelatorState:
        """Not a copy: save it before the next digest."""
        return msgspec.structs.replace(self._state, fabric=self.fabric.saved())

    def snapshot(self) -> bytes:
        return snapshots.save(self.state())

    def accept(self, digest: Digest) -> list[FindingBatch | TopologyEvent]:
        """The conclusions of each tick that every partition has now passed."""
        return list(self.conclusions(digest))

    def conclusions(self, digest: Digest) -> Iterator[FindingBatch | TopologyEvent]:
        """As `accept`, but one at a time: a first tick describes every device. The caller must take them all."""
        state = self._state
        if (digest.tick, digest.part) <= state.progress.get(digest.partition, (0, 0, True))[:2]:
            return
        state.progress[digest.partition] = (digest.tick, digest.part, digest.last)
        digest.facts.share_names()
        # Only a partition that was just added can be late. What it tells of changes is told only once.
        state.waiting.setdefault(max(digest.tick, state.tick + TICK), []).append(digest)
        progress = (state.progress.get(partition, (0, 0, True)) for partition in range(digest.partitions))
        passed = min(tick if ended else tick - 1 for tick, _, ended in progress)
        for tick in sorted(tick for tick in state.waiting if tick <= passed):
            yield from self._conclude(tick)

    def published_topology(self) -> PublishedTopology:
        return PublishedTopology(self.fabric, self._state.publisher)

    def take_expired_keys(self) -> list[str]:
        """The keys that can now be deleted from the topology topic. Each is given once."""
        return self._state.ended_keys.take_expired(self._state.tick)

    def _conclude(self, tick: int) -> Iterator[FindingBatch | TopologyEvent]:
        state = self._state
        elapsed, state.tick = min(tick - state.tick, MINUTE), tick
        changes = self.fabric.advance(
            tick, sorted(state.waiting.pop(tick), key=attrgetter("tick", "partition", "part"))
        )
        conclusion = Diagnoser(self.fabric, state.trackers, state.history, state.errors).conclude(elapsed)
        for event in state.publisher.events(self.fabric, changes, conclusion.findings):
            state.ended_keys.note([event])
            yield event
        yield from _batches(tick, conclusion)


def _batches(tick: int, conclusion: Conclusion) -> list[FindingBatch]:
    # Findings compress so well that hundreds fit one message, and each further one costs dedup a transaction.
    fit = packs_within(FINDING_BYTES_PER_PART, conclusion.findings)
    runs = zip_longest(
        [conclusion.findings] if fit else runs_within(FINDING_BYTES_PER_PART, conclusion.findings),
        runs_within(HEALTHY_BYTES_PER_PART, conclusion.healthy),
        runs_within(RECOVERED_BYTES_PER_PART, conclusion.recovered),
    )
    batches = [
        FindingBatch(tick=tick, part=part, last=False, findings=found or [], healthy=well or [], recovered=back or [])
        for part, (found, well, back) in enumerate(runs)
    ]
    batches[-1].last = True
    return batches
