"""The detect stage of one partition: telemetry in, digests out."""

from typing import Any

import msgspec
import numpy as np

from grayline.model.clock import MINUTE, TICK
from grayline.model.encoding import snapshots
from grayline.model.telemetry.batches import TelemetryBatch, partition_of
from grayline.model.telemetry.digests import REPEAT_SUMMARIES, Anomaly, Digest, LinkQuality, LogEvent
from grayline.model.telemetry.facts import Facts
from grayline.model.telemetry.polls import Poll
from grayline.model.telemetry.port_metrics import PortMetrics
from grayline.model.telemetry.precedence import Precedence, SavedPrecedence
from grayline.model.tuning import Tuning
from grayline.processor.detect import baselines, rates, recent, renewal, summaries
from grayline.processor.detect.derived import derive
from grayline.processor.detect.handover import copy_series
from grayline.processor.detect.intake import ComponentNames, MalformedError, SampleIntake
from grayline.processor.detect.link_quality import LinkQualityAudit
from grayline.processor.detect.logs import recognise
from grayline.processor.detect.packing import pack_measurements, split
from grayline.processor.detect.pins import Pins, learnt_baselines, pin
from grayline.processor.detect.port_metrics import port_metrics
from grayline.processor.detect.recent import RecentSamples, SavedRecent
from grayline.processor.detect.standing import StandingFacts
from grayline.processor.detect.stretches import ByMetric
from grayline.processor.detect.summaries import Summariser
from grayline.processor.detect.table import SavedSeries, SeriesTable
from grayline.processor.detect.ticks import ClosedTick, TickGate
from grayline.processor.detect.traits import limits_of, traits_of
from grayline.processor.series import SWEEP_EVERY, Array

# Long enough for a baseline to outlast a repair.
FORGET_AFTER = 6 * 60 * MINUTE
AUDIT_LINKS_EVERY = MINUTE
_LEARNT_FIELDS = rates.FIELDS | baselines.FIELDS
_FIELDS = _LEARNT_FIELDS | recent.FIELDS | summaries.FIELDS


class DetectorState(msgspec.Struct):
    gate: TickGate = msgspec.field(default_factory=TickGate)
    names: dict[str, ComponentNames] = {}
    standing: StandingFacts = msgspec.field(default_factory=StandingFacts)
    series: SavedSeries = msgspec.field(default_factory=SavedSeries)
    precedence: SavedPrecedence = []
    recent: SavedRecent = msgspec.field(default_factory=SavedRecent)
    link_quality: LinkQualityAudit = msgspec.field(default_factory=LinkQualityAudit)
    # The devices whose anomalies are restated with their next poll.
    to_restate: set[str] = set()
    # How many partitions shared the devices. Release 0.1.0 did not store it.
    partitions: int = 0


class Detector:
    def __init__(
        self, partition: int, partitions: int, tuning: Tuning, snapshot: bytes | None = None, pins: Pins | None = None
    ) -> None:
        self._partition, self._partitions, self._tuning = partition, partitions, tuning
        state = DetectorState() if snapshot is None else snapshots.load(snapshot, DetectorState)
        self._gate, self._names, self._standing = state.gate, state.names, state.standing
        self._table = SeriesTable(_FIELDS, state.series)
        self._recent, self._link_quality = RecentSamples(self._table, state.recent), state.link_quality
        self._summariser = Summariser(self._table, self._recent, self._owns)
        self._to_restate = state.to_restate
        # Whether devices may have come here from other partitions, whose checkpoints it should then `adopt`.
        self.may_lack_devices = state.partitions != partitions
        self._precedence = Precedence(state.precedence)
        self._intake = SampleIntake(self._table, self._names)
        self._traits, self._limits = traits_of([]), limits_of([], tuning)
        self._describe_new_columns()
        self._pins = pins or {}
        self._table["pinned"][np.flatnonzero(self._table["pinned"])] = False
        self._pin_from(0)
        if not len(state.recent.timelines):
            self._begin(np.arange(self._table.size))

    @property
    def tick(self) -> int:
        """The last that it closed."""
        return self._gate.closed

    def state(self) -> DetectorState:
        """Not a copy: save it before the next batch."""
        return DetectorState(
            *(self._gate, self._names, self._standing, self._table.saved(), self._precedence.saved()),
            *(self._recent.saved(), self._link_quality, self._to_restate, self._partitions),
        )

    def snapshot(self) -> bytes:
        return snapshots.save(self.state())

    def adopt(self, snapshot: bytes) -> None:
        """Takes over, from another partition's checkpoint, the series of the devices that now belong to this one."""
        other = snapshots.load(snapshot, DetectorState)
        slots = copy_series(SeriesTable(_FIELDS, other.series), self._table, self._owns, _LEARNT_FIELDS)
        devices = set(self._table.devices_of(self._table.read("row", slots)))
        self._names |= {device: names for device, names in other.names.items() if device in devices}
        sources = [
            (layout, {name: at for name, at in own.items() if name in devices}) for layout, own in other.precedence
        ]
        self._precedence = Precedence([*self._precedence.saved(), *sources])
        self._intake.forget_slots()
        self._to_restate |= devices
        self._describe_new_columns()
        self._table["pinned"][slots] = False
        self._pin_from(0)
        self._begin(slots)

    def _begin(self, slots: Array) -> None:
        self._recent.begin(slots[self._traits["digested"][self._table.read("column", slots)]])

    def _owns(self, device: str) -> bool:
        """False for one that has gone to another partition. What remains of it here must not contradict that one."""
        return partition_of(device, self._partitions) == self._partition

    def baselines(self) -> Pins:
        return learnt_baselines(self._table, self._limits)

    def port_metrics(self) -> PortMetrics:
        """Of the devices whose turn the last closed tick is."""
        return port_metrics(self._table, self._recent, self.tick, self._partitions, self._owns)

    def audit_links(self, tick: int) -> list[LinkQuality]:
        """Of the devices on which it has changed since the last audit."""
        return [each for each in self._link_quality.changes(self._table, self._recent, tick) if self._owns(each.device)]

    def accept(self, batch: TelemetryBatch, appended_at: int) -> list[Digest]:
        """The digests of the ticks that `batch` closes. A malformed batch raises MalformedError and changes nothing."""
        if not 0 <= batch.shard < batch.shards <= 4096:
            raise MalformedError(f"a batch claims to be from collector {batch.shard} of {batch.shards}")
        if batch.tick % TICK:
            raise MalformedError(f"{batch.tick} is not the end of a tick")
        for poll in batch.polls:
            self._intake.check(poll)
        before, digests = self.tick, []
        for closed in self._gate.admit(batch, appended_at, self._tuning.collector_timeout_seconds):
            digests += self._digest(closed, before)
            before = closed.tick
        return digests

    def _digest(self, closed: ClosedTick, last_tick: int) -> list[Digest]:
        facts = Facts()
        for batch in closed.batches:
            facts.extend(batch.facts)
        lines = (line for batch in closed.batches for line in batch.logs)
        logs, templates = recognise(lines, self._tuning.signatures)
        facts = self._standing.news(facts, logs)
        self._intake.learn(facts.aliases)
        ended = self._sweep(closed.tick) if closed.tick % SWEEP_EVERY == 0 else []

        ended += baselines.relearn(self._table, renewal.upgraded(self._table, self._names, facts.attributes))
        polls = [poll for batch in closed.batches for poll in batch.polls]
        fresh, anomalies = self._measure(*self._precedence.settle(polls, closed.tick), closed.tick)
        if closed.tick // REPEAT_SUMMARIES > last_tick // REPEAT_SUMMARIES:
            self._summariser.repeat()
            self._to_restate = set(self._table.devices)
        due = self._to_restate.intersection(poll.device for poll in polls) if self._to_restate else set()
        self._to_restate -= due
        outgoing = self._summariser.choose(fresh, self._traits, self._limits, _troubled(logs, facts), closed.tick)
        audit_due = closed.tick // AUDIT_LINKS_EVERY > last_tick // AUDIT_LINKS_EVERY
        quality = self.audit_links(closed.tick) if audit_due else []
        whole = Digest(
            partition=self._partition,
            partitions=self._partitions,
            tick=closed.tick,
            anomalies=ended + anomalies,
            logs=logs,
            templates=sorted(templates.items()),
            facts=facts,
            absent_shards=closed.absent_shards,
        )
        lists: dict[str, list[Any]] = {"link_quality": quality, "restated": baselines.restate(self._table, due)}
        return split(whole, pack_measurements(self._table, self._recent, outgoing, closed.tick, **lists))

    def _sweep(self, tick: int) -> list[Anomaly]:
        heard = self._table["received"][: self._table.size] > tick - FORGET_AFTER
        ended = baselines.abandon(self._table, np.flatnonzero(~heard))
        if self._table.keep_only(heard):
            self._intake.forget_slots()
        self._recent.sweep()
        self._link_quality.checksums.clear()
        self._intake.age_names(self._standing.said)
        self._precedence.sweep(tick)
        self._standing.forget()
        return [each for each in ended if self._owns(each.device)]

    def _measure(self, polls: list[Poll], of_new_source: list[Poll], tick: int) -> tuple[ByMetric, list[Anomaly]]:
        """The slots with a new value of a metric that is judged, and the anomalies that began or ended."""
        if not polls:
            return self._digested({}), []
        table, known = self._table, self._table.size
        if of_new_source:
            slots = self._intake.read(of_new_source).series.slots
            table["reading"][slots] = np.nan
        arrivals = self._intake.read(polls)
        self._describe_new_columns()
        ended = baselines.relearn(table, renewal.relinked(table, arrivals))
        derived = derive(table, rates.measure(table, arrivals, self._traits), tick)
        self._describe_new_columns()
        self._pin_from(known)
        fresh = self._digested(derived)
        self._summariser.note_steps(fresh, self._traits, tick)
        return fresh, ended + baselines.judge(table, fresh, self._limits)

    def _digested(self, slots: dict[str, Array]) -> ByMetric:
        none = np.empty(0, np.intp)
        wanted = zip(self._table.column_names, self._traits["digested"].tolist(), strict=True)
        groups = [slots.get(metric, none) if digested else none for metric, digested in wanted]
        return ByMetric(np.concatenate([none, *groups]), np.array([len(group) for group in groups], np.intp))

    def _pin_from(self, first_slot: int) -> None:
        if self._pins:
            pin(self._table, self._pins, range(first_slot, self._table.size))

    def _describe_new_columns(self) -> None:
        metrics = self._table.column_names
        if len(metrics) != len(self._traits):
            self._traits, self._limits = traits_of(metrics), limits_of(metrics, self._tuning)


def _troubled(logs: list[LogEvent], facts: Facts) -> list[str]:
    """The devices that have logged a known line of their own, or have lost a session."""
    logged = (event.device for event in logs if event.signature and event.origin is None)
    return [*logged, *(session.device for session in facts.sessions if not session.up)]
