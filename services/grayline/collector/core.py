"""Payloads in, telemetry batches out. It does no I/O and reads no clock, so live and recorded input share it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import msgspec

from grayline.collector.batches import Batcher
from grayline.collector.columns import ColumnPacker
from grayline.collector.deferred import DeferredSink
from grayline.collector.sources import DECODERS
from grayline.collector.sources.base import Aside, DecodeError, Fact, Shape, Sink
from grayline.model.clock import MINUTE, SECOND, TICK
from grayline.model.metrics import TARGET_UP
from grayline.model.name_clashes import NameClashError, Spellings
from grayline.model.names import claim_name, current_spellings, device_name
from grayline.model.telemetry.batches import LogLine, TelemetryBatch, partition_of
from grayline.model.telemetry.dumps import Dump
from grayline.model.telemetry.facts import Alias, Attribute, Job, Neighbour, Session
from grayline.model.telemetry.polls import Poll
from grayline.model.telemetry.precedence import AGENT, NVUE, OTLP

# A little under whole minutes, so that a source polled once a minute is never passed over.
REPEAT_AFTER: dict[type, int] = {
    **dict.fromkeys((Session, Job, Dump), 55 * SECOND),
    **dict.fromkeys((Neighbour, Alias, Attribute), 295 * SECOND),
}
# How much of a silence is marked tick by tick before time jumps to its end.
_LONGEST_SILENCE = 10 * MINUTE
_SWEEP_EVERY = 10 * MINUTE
_FORGET_TARGET_AFTER = 60 * MINUTE
_MAX_DEVICES_PER_TARGET = 200_000
# Of one target in one tick. A host with eight GPUs and NICs has about a thousand, a large chassis switch 100,000.
MAX_SAMPLES = 1_000_000
# Devices that are known by their syslog alone, within the time for which a target is remembered.
MAX_SYSLOG_HOSTS = 50_000
# An alert only joins an incident, and tools name one host by several domains. The inventory checks its own names.
_NAMES_UNCHECKED = ("alerts", "inventory")
_SCHEDULERS = ("slurm", "kubernetes")
# The collector fetches their log entries itself, from an address that it was given.
_FETCHED = ("gnmi", "redfish", "ufm")
_TOO_LARGE = "it holds an entry too large to publish"
# A scraped page has the precedence that its decoder gives it.
_PRECEDENCE = {"ethtool": AGENT, "otlp": OTLP, "nvue": NVUE}

# What a fact is about: a later fact with the same subject replaces it.
_SUBJECTS: dict[type, Callable[[Fact], Hashable]] = {
    Neighbour: attrgetter("device", "port", "planned"),
    Alias: attrgetter("__class__", "alias"),
    Attribute: attrgetter("device", "component", "name"),
    Session: attrgetter("__class__", "protocol", "peer", "port"),
    Job: attrgetter("id"),
    Dump: attrgetter("job", "subject"),
}


class TargetState(NamedTuple):
    device: str
    # Its source and port.
    component: str
    up: bool
    # The target under which its pages are received, if it has any.
    page: str = ""


def shard_of(target: str, shards: int) -> int:
    """The collector that reads a target. All targets of one device go to the same one."""
    return partition_of(device_name(target), shards)


class _Stream:
    """One source of one target: its decoder, and the sink that the decoder writes to."""

    def __init__(self, source: str, device: str, batcher: Batcher, spellings: Spellings | None) -> None:
        self.source, self.device, self.spellings = source, device, spellings
        self.decoder = DECODERS[source](device)
        self.packer = ColumnPacker(device, precedence=_PRECEDENCE.get(source, 0))
        self.others: dict[str, _OtherDevice] = {}
        self.time = 0
        self.refusal = ""
        # Whether the sender of the payload in hand showed a credential.
        self.authenticated = False
        self.sample_count = 0
        self._batcher = batcher
        self._sent: dict[Hashable, tuple[Fact, int]] = {}
        # The last facts, if they came as a tuple, and when the first of them is to be said again.
        self._unchanged: tuple[Fact, ...] | None = None
        self._repeat_at = 0

    def samples(self, shape: Shape, values: Sequence[float], stamp: int = 0) -> None:
        if self.admits(len(values)):
            self.packer.add(shape, values, self.time, stamp)

    def admits(self, samples: int) -> bool:
        if self.sample_count + samples > MAX_SAMPLES:
            self.refusal = f"more than {MAX_SAMPLES} samples from one target in one tick"
            return False
        self.sample_count += samples
        return True

    def facts(self, facts: Iterable[Fact]) -> None:
        if facts is self._unchanged and self.time < self._repeat_at:
            return
        now, repeat_at = self.time, self.time + _SWEEP_EVERY
        for fact in facts:
            subject, period = _SUBJECTS[type(fact)](fact), REPEAT_AFTER[type(fact)]
            sent = self._sent.get(subject)
            if sent is None or now - sent[1] >= period or sent[0] != fact:
                sent = self._sent[subject] = fact, now
                if not self._batcher.add(msgspec.structs.replace(fact, time=now)):
                    self.refusal = _TOO_LARGE
            if sent[1] + period < repeat_at:
                repeat_at = sent[1] + period
        self._unchanged, self._repeat_at = facts if isinstance(facts, tuple) else None, repeat_at

    def log(self, line: LogLine) -> None:
        line = msgspec.structs.replace(line, authenticated=True) if self.authenticated else line
        # Nobody waits for an answer to syslog. The journal keeps its lines, and would repeat one that had left early.
        if not self._batcher.add(line, waits=self.source == "syslog"):
            self.refusal = _TOO_LARGE

    def check(self) -> None:
        if self.refusal:
            raise DecodeError(self.refusal)

    def about(self, device: str) -> "_OtherDevice":
        if device not in self.others:
            if len(self.others) >= _MAX_DEVICES_PER_TARGET:
                raise DecodeError(f"it speaks of more than {_MAX_DEVICES_PER_TARGET} devices", partial=True)
            self.others[device] = _OtherDevice(device, self)
        self.others[device].time = self.time
        return self.others[device]

    def aside(self, item: Aside) -> None:
        pass

    def take(self, tick: int) -> list[Poll]:
        self.sample_count = 0
        packers = [self.packer, *(other.packer for other in self.others.values())]
        return [poll for packer in packers for poll in packer.take(tick)]

    def forget_sent(self) -> None:
        self._sent, self._unchanged = {}, None

    def sweep(self, now: int) -> None:
        self._sent = {subject: sent for subject, sent in self._sent.items() if now - sent[1] < _SWEEP_EVERY}
        self.others = {name: other for name, other in self.others.items() if now - other.time < _FORGET_TARGET_AFTER}


class _OtherDevice:
    """A stream's sink for a device other than its target. Facts and logs name their device themselves."""

    def __init__(self, device: str, stream: _Stream) -> None:
        self.packer = ColumnPacker(device, precedence=_PRECEDENCE.get(stream.source, 0))
        self.time = 0
        self._stream = stream

    def samples(self, shape: Shape, values: Sequence[float], stamp: int = 0) -> None:
        if self._stream.admits(len(values)):
            self.packer.add(shape, values, self.time, stamp)

    def facts(self, facts: Iterable[Fact]) -> None:
        self._stream.facts(facts)

    def log(self, line: LogLine) -> None:
        self._stream.log(line)

    def about(self, device: str) -> "_OtherDevice":
        return self._stream.about(device)

    def aside(self, item: Aside) -> None:
        pass


class Decoding:
    """A payload whose decoding is slow enough to be done on another thread."""

    def __init__(self, stream: _Stream, time: int, payload: bytes, authenticated: bool) -> None:
        self.stream, self.time, self._payload, self.authenticated = stream, time, payload, authenticated
        self._sink = DeferredSink()
        self._error: DecodeError | None = None

    def run(self) -> None:
        """Touches nothing but the target's own decoder."""
        try:
            _decode(self.stream, self._payload, self.time, self._sink)
        except DecodeError as error:
            self._error = error

    def hand_over(self) -> None:
        self._sink.play(self.stream)
        if self._error:
            raise self._error


def _decode(stream: _Stream, payload: bytes, time: int, sink: Sink) -> None:
    if stream.spellings:
        stream.spellings.now = time
    token = current_spellings.set(stream.spellings)
    try:
        stream.decoder.decode(payload, time, sink)
    except DecodeError:
        raise
    except NameClashError as clash:
        raise DecodeError(str(clash)) from None
    except Exception as error:
        # A payload that trips a decoder must cost no more than itself.
        raise DecodeError(f"the decoder failed on it: {error!r}") from error
    finally:
        current_spellings.reset(token)


class Collector:
    def __init__(self, *, partitions: int, shard: int, shards: int, run: int, replayed: bool) -> None:
        self._batcher = Batcher(partitions=partitions, shard=shard, shards=shards, run=run, replayed=replayed)
        self._streams: dict[tuple[str, str], _Stream] = {}
        self._active: dict[_Stream, None] = {}
        # By source for the names in payloads, and by source and port for those of targets.
        self._spellings: dict[str, Spellings] = defaultdict(lambda: Spellings(self._spellings))
        # The devices that have some other source than syslog, and how many have none.
        self._read_otherwise: set[str] = set()
        self._strangers = 0
        self._job_pages: set[str] = set()
        self._sweep_at = 0

    def receive(self, time: int, source: str, target: str, payload: bytes, *, authenticated: bool = False) -> None:
        """Adds a payload to the open tick. Raises DecodeError, after keeping whatever part of it was good."""
        stream = self._stream(source, target, time)
        self._activate(stream, time, authenticated)
        _decode(stream, payload, time, stream)
        stream.check()

    def receive_all(self, time: int, source: str, target: str, payloads: Iterable[bytes]) -> list[DecodeError]:
        """As `receive` for each; the errors are returned."""
        try:
            stream, errors = self._stream(source, target, time), []
        except DecodeError as error:
            return [error]
        self._activate(stream, time)
        for payload in payloads:
            try:
                _decode(stream, payload, time, stream)
            except DecodeError as error:
                errors.append(error)
        return [*errors, DecodeError(stream.refusal)] if stream.refusal else errors

    def prepare(self, time: int, source: str, target: str, payload: bytes, *, authenticated: bool = False) -> Decoding:
        """`receive` in steps: this, the result's `run`, then `finish`. One at a time for each target."""
        stream = self._stream(source, target, time)
        stream.time = time
        return Decoding(stream, time, payload, authenticated)

    def finish(self, decoding: Decoding) -> None:
        self._activate(decoding.stream, decoding.time, decoding.authenticated)
        decoding.hand_over()
        decoding.stream.check()

    def note_targets(self, time: int, states: Iterable[TargetState]) -> None:
        """Publishes whether each (device, component) can be read. Where several share both, the worst counts."""
        worst: dict[str, dict[str, bool]] = {}
        for device, component, up, page in states:
            if not self._is_job_page(page):
                own = worst.setdefault(device, {})
                own[component] = up and own.get(component, True)
        for device, own in worst.items():
            self._batcher.add(Poll.of(device, time, ((name, TARGET_UP, up) for name, up in sorted(own.items()))))

    def _is_job_page(self, page: str) -> bool:
        """A training loop's own page is down between jobs, for longer than a stream is remembered."""
        stream = self._streams.get(("prometheus", _endpoint(page)))
        if stream and (about_jobs := stream.packer.is_about_jobs()) is not None:
            (self._job_pages.add if about_jobs else self._job_pages.discard)(page)
        return page in self._job_pages

    def claim_name(self, scope: str, host: str, time: int) -> None:
        """Raises NameClashError if, within `scope`, another host has this one's device name."""
        self._spellings[scope].now = time
        claim_name(self._spellings[scope], host)

    @property
    def lines_added(self) -> int:
        return self._batcher.lines_added

    def add_lines(self, lines: Iterable[LogLine]) -> None:
        for line in lines:
            self._batcher.add(line)

    def refit(self, batches: Sequence[tuple[int | None, TelemetryBatch]]) -> list[tuple[int | None, TelemetryBatch]]:
        return self._batcher.refit(batches)

    def take_lines(self, tick: int) -> list[tuple[int, TelemetryBatch]]:
        """The log lines of the open `tick` so far, which `close_tick` then leaves out."""
        return self._batcher.take_lines(tick)

    def rewind(self) -> None:
        """After the clock was set back, nothing waits for a time that is now far off."""
        self._sweep_at = 0
        for stream in self._streams.values():
            stream.forget_sent()

    def _stream(self, source: str, target: str, time: int) -> _Stream:
        key = source, _endpoint(target)
        stream = self._streams.get(key) or self._open(key, device_name(target))
        if "." in target:
            try:
                self.claim_name(f"{source}:{key[1].rpartition(' ')[2]}", target, time)
            except NameClashError as clash:
                raise DecodeError(str(clash)) from None
        return stream

    def _open(self, key: tuple[str, str], device: str) -> _Stream:
        if (source := key[0]) != "syslog":
            self._read_otherwise.add(device)
        elif device not in self._read_otherwise:
            if self._strangers >= MAX_SYSLOG_HOSTS:
                raise DecodeError(f"over {MAX_SYSLOG_HOSTS} hosts are known by syslog alone; {device[:80]} is refused")
            self._strangers += 1
        spellings = None if source in _NAMES_UNCHECKED else self._spellings[source]
        return self._streams.setdefault(key, _Stream(source, device, self._batcher, spellings))

    def _activate(self, stream: _Stream, time: int, authenticated: bool = False) -> None:
        self._active[stream] = None
        stream.time, stream.refusal = time, ""
        stream.authenticated = authenticated or stream.source in _FETCHED

    def close_until(self, tick: int, now: int) -> Iterator[list[tuple[int, TelemetryBatch]]]:
        """Closes the open `tick` and each later one that ended by `now`, one list a tick."""
        for ended in range(tick, min(now, tick + _LONGEST_SILENCE) + 1, TICK):
            yield self.close_tick(ended)

    def close_tick(self, tick: int) -> list[tuple[int, TelemetryBatch]]:
        """(partition, batch) for all that was received since the last call, ending `tick` on every partition."""
        for stream in self._active:
            for poll in stream.take(tick):
                self._batcher.add(poll)
        self._active.clear()
        self._sweep_at = self._sweep_at or tick + _SWEEP_EVERY
        if tick >= self._sweep_at:
            self._sweep(tick)
        return self._batcher.close(tick)

    def _sweep(self, now: int) -> None:
        self._sweep_at = now + _SWEEP_EVERY
        # A scheduler's is kept through any outage, so that the jobs that ended in it are still reported gone.
        self._streams = {
            key: stream
            for key, stream in self._streams.items()
            if now - stream.time < _FORGET_TARGET_AFTER or key[0] in _SCHEDULERS
        }
        for stream in self._streams.values():
            stream.sweep(now)
        for spellings in self._spellings.values():
            spellings.sweep(now)
        self._read_otherwise = {each.device for each in self._streams.values() if each.source != "syslog"}
        self._strangers = sum(each.device not in self._read_otherwise for each in self._streams.values())


@lru_cache(maxsize=1 << 16)
def _endpoint(target: str) -> str:
    """The device and its port: a host has several exporters, and each has its own layout."""
    port = target.rpartition(":")[2]
    return f"{device_name(target)} {port if port.isdecimal() else ''}"
