"""Collapses each tick's findings into incidents, on event time alone."""

import msgspec

from grayline.dedup.expectations import as_expected, expecting
from grayline.dedup.revisions import next_revision, opened, revised
from grayline.model import snapshots
from grayline.model.clock import MINUTE, SECOND, TICK, to_datetime, to_millis
from grayline.model.findings import Finding, FindingBatch
from grayline.model.incidents import Expectation, Incident, Status
from grayline.model.kinds import Kind
from grayline.model.tuning import Tuning

# Each relapse doubles the healthy spell that an incident needs in order to resolve, this many times at most.
MAX_DOUBLINGS = 2
# An incident that began this long before the fault that would explain it is a fault of its own.
MERGE_SLACK = MINUTE
KEEP_EXPECTATIONS = 60 * MINUTE


class Tracked(msgspec.Struct):
    """An incident that is live, or could still reopen."""

    incident: Incident
    subjects: list[str]
    healthy_for: int = 0
    relapses: int = 0
    # Another kind that its findings have had since this tick.
    turning: tuple[Kind, int] | None = None


class DedupState(msgspec.Struct):
    tick: int = 0
    parts: list[FindingBatch] = []
    # The tick since which each subject has had a finding but no incident.
    held: dict[str, int] = {}
    tracked: dict[str, Tracked] = {}
    expectations: dict[str, Expectation] = {}


class Deduplicator:
    def __init__(self, tuning: Tuning, snapshot: bytes | None = None) -> None:
        self._tuning = tuning
        self._state = DedupState() if snapshot is None else snapshots.load(snapshot, DedupState)
        self._owners = {subject: each for each in self._state.tracked.values() for subject in each.subjects}
        self._changed: dict[str, Incident] = {}

    @property
    def tick(self) -> int:
        """The last tick that was processed whole."""
        return self._state.tick

    def snapshot(self) -> bytes:
        return snapshots.save(self._state)

    def expect(self, expectation: Expectation) -> None:
        self._state.expectations[expectation.change_id] = expectation

    def withdraw(self, change_id: str) -> None:
        self._state.expectations.pop(change_id, None)

    def accept(self, batch: FindingBatch) -> list[Incident]:
        """The incident revisions to publish."""
        state = self._state
        if batch.tick <= state.tick or any((batch.tick, batch.part) <= (each.tick, each.part) for each in state.parts):
            return []
        state.parts = [*(each for each in state.parts if each.tick == batch.tick), batch]
        if not batch.last:
            return []
        parts, state.parts, state.tick = state.parts, [], batch.tick
        held, state.held = state.held, {}
        self._changed = {}
        confirmed = {self._place(finding, held) for part in parts for finding in part.findings}
        self._age(confirmed, {subject for part in parts for subject in part.healthy})
        return list(self._changed.values())

    def _place(self, finding: Finding, held: dict[str, int]) -> str | None:
        """Opens or revises the finding's incident, and returns its id; None while the finding is held down."""
        owners = [self._owners[subject] for subject in finding.subjects if subject in self._owners]
        tracked = min(owners, key=lambda each: (not each.incident.status.live, each.incident.opened_at), default=None)
        change_id = self._change_behind(finding, tracked)
        if change_id is not None:
            finding = as_expected(finding, change_id)
        if tracked is not None and tracked.incident.change_id == change_id and tracked.incident.status.live:
            self._revise(tracked, finding)
        elif not self._has_waited(finding, held):
            return None
        elif tracked is not None and self._is_relapse(tracked, finding, change_id):
            tracked.relapses += 1
            tracked.turning = (finding.kind, 0)
            self._revise(tracked, finding)
        else:
            if tracked is not None:
                self._supersede(tracked)
            tracked = Tracked(opened(finding, self.tick, change_id), [])
            self._state.tracked[tracked.incident.id] = tracked
            self._publish(tracked, tracked.incident)
        self._merge_into(tracked, finding)
        return tracked.incident.id

    def _change_behind(self, finding: Finding, tracked: Tracked | None) -> str | None:
        """A port that we shut stays our doing for as long as it stays down."""
        ours = tracked.incident if tracked and tracked.incident.change_id and tracked.incident.status.live else None
        if ours and finding.kind in (Kind.LINK_DOWN, Kind.LINK_FLAP):
            expected = self._state.expectations.get(ours.change_id or "")
            began_by = expected.until if expected else to_millis(ours.opened_at)
            if to_millis(finding.started_at) <= began_by:
                return ours.change_id
        return expecting(self._state.expectations.values(), finding, self.tick)

    def _has_waited(self, finding: Finding, held: dict[str, int]) -> bool:
        since = min(held.get(subject, self.tick) for subject in finding.subjects)
        self._state.held |= dict.fromkeys(finding.subjects, since)
        return self._outlasted_hold_down(since)

    def _outlasted_hold_down(self, since: int) -> bool:
        return self.tick - since >= self._tuning.hold_down_seconds * SECOND

    def _is_relapse(self, tracked: Tracked, finding: Finding, change_id: str | None) -> bool:
        """Something that pages nobody does not reopen an incident that did."""
        incident = tracked.incident
        return incident.change_id == change_id and (finding.severity.rank > 0 or incident.severity.rank == 0)

    def _revise(self, tracked: Tracked, finding: Finding) -> None:
        incident = tracked.incident
        tracked.healthy_for = 0
        if finding.severity.rank == 0 < incident.severity.rank:
            return
        if finding.kind is not incident.kind:
            # A fault on its way in or out passes through other kinds; a new one must last before it is taken up.
            if tracked.turning is None or tracked.turning[0] is not finding.kind:
                tracked.turning = (finding.kind, self.tick)
            if not self._outlasted_hold_down(tracked.turning[1]):
                return
        tracked.turning = None
        if update := revised(incident, finding, self.tick):
            self._publish(tracked, update)

    def _merge_into(self, tracked: Tracked, finding: Finding) -> None:
        earliest = to_millis(finding.started_at) - MERGE_SLACK
        for subject in (*finding.subjects, *finding.explains):
            other = self._owners.get(subject)
            if other is None or other is tracked:
                continue
            own = subject in finding.subjects
            if other.incident.status.live and (own or to_millis(other.incident.started_at) >= earliest):
                merged = next_revision(other.incident, self.tick, status=Status.MERGED, merged_into=tracked.incident.id)
                self._publish(other, merged)
                self._forget(other)
            elif own:
                self._forget(other)
        tracked.subjects = sorted({*tracked.subjects, *finding.subjects})
        self._owners |= dict.fromkeys(tracked.subjects, tracked)

    def _supersede(self, tracked: Tracked) -> None:
        if tracked.incident.status.live:
            self._resolve(tracked)
        self._forget(tracked)

    def _age(self, confirmed: set[str | None], healthy: set[str]) -> None:
        state, tuning = self._state, self._tuning
        for tracked in list(state.tracked.values()):
            incident = tracked.incident
            if incident.resolved_at is not None:
                if self.tick - to_millis(incident.resolved_at) > tuning.reopen_seconds * SECOND:
                    self._forget(tracked)
            elif incident.id not in confirmed and not healthy.isdisjoint(tracked.subjects):
                tracked.healthy_for += TICK
                if tracked.healthy_for >= tuning.resolve_seconds * SECOND * 2 ** min(tracked.relapses, MAX_DOUBLINGS):
                    self._resolve(tracked)
        horizon = self.tick - KEEP_EXPECTATIONS
        state.expectations = {key: each for key, each in state.expectations.items() if each.until > horizon}

    def _resolve(self, tracked: Tracked) -> None:
        now = to_datetime(self.tick)
        self._publish(tracked, next_revision(tracked.incident, self.tick, status=Status.RESOLVED, resolved_at=now))

    def _publish(self, tracked: Tracked, incident: Incident) -> None:
        tracked.incident = self._changed[incident.id] = incident

    def _forget(self, tracked: Tracked) -> None:
        del self._state.tracked[tracked.incident.id]
        for subject in tracked.subjects:
            del self._owners[subject]
