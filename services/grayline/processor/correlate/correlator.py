"""The correlate stage: every partition's digests in, findings and topology out."""

import msgspec

from grayline.model import snapshots
from grayline.model.clock import MINUTE, SECOND
from grayline.model.digests import Digest
from grayline.model.findings import FindingBatch
from grayline.model.names import Place
from grayline.model.topology import TopologyEvent
from grayline.model.tuning import Tuning
from grayline.processor.correlate.case import Docket
from grayline.processor.correlate.diagnoses import Diagnoses
from grayline.processor.correlate.fabric import Fabric, FabricState
from grayline.processor.correlate.views import Publisher

FINDINGS_PER_PART = 25
# dedup waits up to four times `resolve_seconds` for a fault that has relapsed; health is reported for longer.
HEALTH_REPORTED_FOR = 5


class Recovery(msgspec.Struct):
    """A subject that had a finding, and what must be measured to call it healthy."""

    watch: list[tuple[Place, str]]
    healthy_for: int = 0


class CorrelatorState(msgspec.Struct):
    tick: int = 0
    # The last (tick, part, whether it ended the tick) of each partition.
    progress: dict[int, tuple[int, int, bool]] = {}
    waiting: dict[int, list[Digest]] = {}
    fabric: FabricState = msgspec.field(default_factory=FabricState)
    diagnoses: Diagnoses = msgspec.field(default_factory=Diagnoses)
    publisher: Publisher = msgspec.field(default_factory=Publisher)
    recoveries: dict[str, Recovery] = {}


class Correlator:
    def __init__(self, tuning: Tuning, snapshot: bytes | None = None) -> None:
        self._state = CorrelatorState() if snapshot is None else snapshots.load(snapshot, CorrelatorState)
        self.fabric = Fabric(tuning, self._state.fabric)

    def snapshot(self) -> bytes:
        return snapshots.save(msgspec.structs.replace(self._state, fabric=self.fabric.saved()))

    def accept(self, digest: Digest) -> list[FindingBatch | TopologyEvent]:
        """The conclusions of each tick that every partition has now passed."""
        state = self._state
        if (digest.tick, digest.part) <= state.progress.get(digest.partition, (0, 0, True))[:2]:
            return []
        state.progress[digest.partition] = (digest.tick, digest.part, digest.last)
        if digest.tick > state.tick:
            state.waiting.setdefault(digest.tick, []).append(digest)
        progress = (state.progress.get(partition, (0, 0, True)) for partition in range(digest.partitions))
        passed = min(tick if ended else tick - 1 for tick, _, ended in progress)
        ticks = sorted(tick for tick in state.waiting if tick <= passed)
        return [event for tick in ticks for event in self._conclude(tick, state.waiting.pop(tick))]

    def _conclude(self, tick: int, digests: list[Digest]) -> list[FindingBatch | TopologyEvent]:
        elapsed, self._state.tick = min(tick - self._state.tick, MINUTE), tick
        changes = self.fabric.advance(tick, sorted(digests, key=lambda digest: (digest.partition, digest.part)))
        docket = Docket()
        for diagnose in self._state.diagnoses.in_order():
            diagnose(self.fabric, docket)
        findings = docket.findings()
        starts = range(0, max(len(findings), 1), FINDINGS_PER_PART)
        batches = [
            FindingBatch(tick=tick, part=part, last=False, findings=findings[start : start + FINDINGS_PER_PART])
            for part, start in enumerate(starts)
        ]
        batches[-1].last, batches[-1].healthy = True, self._healthy(docket, elapsed)
        return [*self._state.publisher.events(self.fabric, changes, findings), *batches]

    def _healthy(self, docket: Docket, elapsed: int) -> list[str]:
        recoveries, healthy = self._state.recoveries, []
        for case in docket.cases:
            recoveries |= {subject: Recovery(case.watch) for subject in case.subjects}
        for subject, recovery in sorted(recoveries.items()):
            measured = not recovery.watch or any(self.fabric.levels.current(*series) for series in recovery.watch)
            if measured and docket.owner(subject) is None:
                healthy.append(subject)
                recovery.healthy_for += elapsed
                if recovery.healthy_for > HEALTH_REPORTED_FOR * self.fabric.tuning.resolve_seconds * SECOND + MINUTE:
                    del recoveries[subject]
        return healthy
