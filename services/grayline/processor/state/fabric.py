"""Everything that is known about the site at one tick: what the diagnoses look at."""

from bisect import bisect, insort
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from operator import attrgetter

import msgspec
import numpy as np

from grayline.model.clock import MINUTE
from grayline.model.names import Place
from grayline.model.telemetry.batches import JobOrigin
from grayline.model.telemetry.digests import Deviation, Digest, LinkQuality, LogEvent, Measurements
from grayline.model.telemetry.facts import Facts, Job
from grayline.model.tuning import Tuning
from grayline.processor.detect.logs import earliest
from grayline.processor.series import SWEEP_EVERY, Array
from grayline.processor.state.anomalies import Anomalies, Grades, Onsets, by_place, earliest_onsets
from grayline.processor.state.arrivals import Arrivals, MetricUpdate
from grayline.processor.state.departures import Departures
from grayline.processor.state.peers import PortGroups
from grayline.processor.state.ports import LISTED_WHILE_UP, PortBook
from grayline.processor.state.presence import Presence
from grayline.processor.state.progress import ProgressBook
from grayline.processor.state.ranks import RANK_METRICS, RankBook
from grayline.processor.state.sessions import SessionBook, SessionState
from grayline.processor.state.store import Sample, SavedStore, SeriesStore
from grayline.topology.jobs import JobBook, JobRun
from grayline.topology.records import Records
from grayline.topology.resolved import ResolvedGraph

LOG_MEMORY = 10 * MINUTE
MAX_EVENTS_PER_SIGNATURE = 64
# After a boot.
STARTING_FOR = 5 * MINUTE
_RDMA_METRICS = ("rdma_rx_bytes", "out_of_buffer")
_HOST_METRICS = ("gpu_temperature", *_RDMA_METRICS)
_PORT_STATES = ("oper_up", "admin_up", "link_speed", "mtu")
_BOUNCES = ("link_transitions", "link_downs", "rdma_link_downs")
_WATCHED = frozenset((*_HOST_METRICS, *_PORT_STATES, *_BOUNCES, *RANK_METRICS, "step_seconds"))
_time_of = attrgetter("time")


class FabricState(msgspec.Struct):
    store: SavedStore = msgspec.field(default_factory=SavedStore)
    records: Records = msgspec.field(default_factory=Records)
    presence: Presence = msgspec.field(default_factory=Presence)
    jobs: JobBook = msgspec.field(default_factory=JobBook)
    ports: PortBook = msgspec.field(default_factory=PortBook)
    sessions: SessionBook = msgspec.field(default_factory=SessionBook)
    progress: ProgressBook = msgspec.field(default_factory=ProgressBook, name="paces")
    ranks: RankBook = msgspec.field(default_factory=RankBook)
    departures: Departures = msgspec.field(default_factory=Departures)
    first_tick: int = 0
    anomalies: Onsets = {}
    grades: Grades = {}
    # Recent log events, by signature and then device.
    logs: dict[str, dict[str, list[LogEvent]]] = {}


class TopologyChanges(msgspec.Struct):
    """What a tick changed that the published topology shows."""

    devices: set[str] = set()
    jobs: list[Job] = []
    # The devices that have left the site, and were forgotten in this tick.
    left: list[str] = []
    link_quality: list[LinkQuality] = []


class Fabric:
    def __init__(self, tuning: Tuning, state: FabricState) -> None:
        self.tuning = tuning
        self.tick = state.store.tick
        self._state = state
        self.series = SeriesStore(state.store)
        self._arrivals = Arrivals(self.series, _WATCHED)
        self.records, self.presence, self.jobs = state.records, state.presence, state.jobs
        self.ports, self.sessions, self.progress = state.ports, state.sessions, state.progress
        self.departures, self.ranks = state.departures, state.ranks
        # Collectors that this tick was closed without.
        self.absent_shards: list[int] = []
        # Of the unknown lines of this tick that are no errors, with the time of the first.
        self.ordinary_templates: dict[str, int] = {}
        # This tick's lines from the logs of jobs. They are about their ranks, and not the device that read them.
        self.job_lines: list[tuple[LogEvent, JobOrigin]] = []
        self._groups: PortGroups | None = None
        self.graph = ResolvedGraph(self.records)
        self._anomalies = Anomalies(state.anomalies, state.grades, self.series, self.graph)
        state.store = SavedStore()

    def saved(self) -> FabricState:
        return msgspec.structs.replace(self._state, store=self.series.saved())

    @property
    def watched_for(self) -> int:
        return self.tick - self._state.first_tick

    @property
    def groups(self) -> PortGroups:
        if self._groups is None:
            self._groups = PortGroups(self.graph, self.series)
        return self._groups

    def advance(self, tick: int, digests: Sequence[Digest]) -> TopologyChanges:
        """Takes in a tick. Its parts are put in a fixed order first, so that partitioning leaves no trace."""
        self.tick = tick
        self.series.advance(tick)
        self._state.first_tick = self._state.first_tick or tick
        self.absent_shards = sorted({shard for digest in digests for shard in digest.absent_shards})
        if tick % SWEEP_EVERY == 0:
            self._sweep()
        facts = Facts()
        for digest in digests:
            facts.extend(digest.facts)
        facts.sort()
        self.departures.note(facts, (event for digest in digests for event in digest.logs), self.records)
        changes = TopologyChanges(jobs=self._learn(facts))

        logs = sorted((event for digest in digests for event in digest.logs), key=lambda each: (each.time, each.device))
        self.job_lines = [(event, event.origin) for event in logs if event.origin]
        logs = [event for event in logs if event.origin is None]
        changes.devices.update(event.device for event in logs if "state" in event.fields)
        self._read_logs(logs)
        self.ordinary_templates = earliest(dict(digest.templates) for digest in digests)
        changes.devices.update([session.device for session in facts.sessions if self.sessions.polled(session)])
        for (measured_in, _), group in groupby(digests, key=attrgetter("tick", "partition")):
            parts = _measurements_of(own := list(group))
            self._arrivals.store(measured_in, parts)
            changes.link_quality += [report for part in parts for report in part.link_quality]
            for anomaly in (anomaly for digest in own for anomaly in digest.anomalies):
                self._anomalies.note(anomaly)
            self._anomalies.restate([each for part in parts for each in part.restated])
        updates, heard_at = self._arrivals.take()
        for device in self.presence.note(self.series.components.devices, heard_at):
            self.records.mark_monitored(device)
        changes.devices.update(self._read_series(updates))
        steps = [sample for sample, _ in self._samples_among(updates, ("step_seconds",))]
        self._anomalies.end_tick()
        self.ports.age(tick)
        self.sessions.age(tick)
        if tick % SWEEP_EVERY == 0:
            changes.left = self._forget_departed()
        redrawn = self.graph.update(self.records.touched)
        self.records.touched = set()
        if self._groups is not None:
            self._groups.update(redrawn)
        changes.devices |= redrawn
        of_ranks = (sample for sample, _ in self._samples_among(updates, RANK_METRICS))
        self.ranks.advance(self.jobs, self.series, of_ranks, facts.dumps)
        overdue = {job: each.overdue for job, each in self.ranks.jobs.items()}
        self.progress.advance(self.jobs, self.series, lambda: self.groups, self.presence, steps, overdue)
        return changes

    def _sweep(self) -> None:
        if self.series.sweep():
            self._groups = None
            self._anomalies.forget_rows()
        for by_device in self._state.logs.values():
            for device in [name for name, events in by_device.items() if events[-1].time < self.tick - LOG_MEMORY]:
                del by_device[device]

    def _forget_departed(self) -> list[str]:
        graph, ports = self.graph, self.ports.ports
        reporting = {name for name in self.presence.devices if self.presence.reporting(name, self.tick)}
        known = {
            *self.records.devices,
            *self.sessions.devices,
            *self.departures.faulty,
            *(each.device for each in ports),
        }
        # A collector that still tries to reach a device reports its failures as a series.
        facing = {
            name: [far for _, far in graph.cables(name)] for name in known.difference(self.series.components.devices)
        }
        left = self.departures.sweep(
            {name for name, ends in facing.items() if not any(map(self.is_up, ends)) and not self.jobs.is_busy(name)},
            reporting=reporting,
            cut_off={name for name, ends in facing.items() if any(map(self.ports.lost_at, ends))},
            watched=bool(reporting) and not self.absent_shards,
        )
        if gone := set(left):
            # With a device go its cables, and the loss of the links and sessions that led to it.
            ends = {end for name in left for end in facing[name]}
            self.ports.ports = {port: ports[port] for port in ports if port.device not in gone and port not in ends}
            lost = [session for session in self.sessions.recent_drops() if self.session_peer(session) in gone]
            self.sessions.forget(gone, lost)
            self.records.forget(gone)
            self.presence.devices = {name: heard for name, heard in self.presence.devices.items() if name not in gone}
        return left

    def _learn(self, facts: Facts) -> list[Job]:
        self.records.learn(facts)
        changed = self.jobs.learn(facts.jobs)
        for job in changed:
            for host in job.nodes:
                self.records.mark_computing(host)
        return changed

    def _read_logs(self, events: list[LogEvent]) -> None:
        for event in events:
            if event.signature == "link_state":
                port = self.place(event.device, event.fields["port"])
                polled = self.series.last_value(port, "oper_up")
                # A driver reports each port as down when it loads, the unused ones too.
                starting = self.logged("boot", event.time - STARTING_FOR, event.device)
                self.ports.logged(port, event, 0 if polled is None and starting else polled)
            elif event.signature == "session_state":
                self.sessions.logged(event)
            else:
                kept = self._state.logs.setdefault(event.signature, {}).setdefault(event.device, [])
                insort(kept, event, key=_time_of)
                del kept[:-MAX_EVENTS_PER_SIGNATURE]

    def _read_series(self, updates: Sequence[MetricUpdate]) -> set[str]:
        """Returns the devices on which a port's state changed."""
        series, components = self.series, self.series.components
        touched = set()
        for update in updates:
            if update.metric in _HOST_METRICS:
                for place in map(components.place_at, update.rows[np.isnan(update.before)].tolist()):
                    # An InfiniBand switch has RDMA counters too, on ports that are only numbered.
                    if not (place.component or "").isdecimal():
                        self.records.mark_computing(place.device)
            elif update.metric in _PORT_STATES:
                touched.update(components.devices_of(update.rows[update.after != update.before]))

        # A log line may have put a port in a state that its polls never show, so watched ports are always looked at.
        watched = series.rows(self.ports.ports)

        def telling(update: MetricUpdate) -> Array:
            changed: Array = np.abs(update.after - update.before) > 0
            return changed | np.isin(update.rows, watched)

        for sample, was in self._samples_among(updates, ("oper_up",), telling):
            self.ports.polled(sample, was)
        for sample, _ in self._samples_among(updates, _BOUNCES, lambda update: update.after > 0):
            self.ports.count(sample, series)
        if any(update.metric == LISTED_WHILE_UP for update in updates):
            self.ports.call_roll(series)
        return touched | {
            port.device for port, each in self.ports.ports.items() if each.changed_at > self.tick - MINUTE
        }

    def _samples_among(
        self,
        updates: Sequence[MetricUpdate],
        metrics: Sequence[str],
        wanted: Callable[[MetricUpdate], Array] | None = None,
    ) -> Iterator[tuple[Sample, float]]:
        """With the value that each replaced."""
        for metric in metrics:
            for update in (update for update in updates if update.metric == metric):
                chosen = slice(None) if wanted is None else wanted(update)
                for row, before in zip(update.rows[chosen].tolist(), update.before[chosen].tolist(), strict=True):
                    if sample := self.series.last(self.series.components.place_at(row), metric):
                        yield sample, before

    def place(self, device: str, name: str) -> Place:
        """The component that a log line or a session calls `name`."""
        return Place(device, self.records.resolve(device, name))

    def anomalous(self, *metrics: str) -> dict[Place, int]:
        """Where any of `metrics` is anomalous and still being measured, and since when; in order of place."""
        if len(metrics) == 1:
            return self._anomalies.measured(metrics[0]).copy()
        return by_place(earliest_onsets(map(self._anomalies.measured, metrics)))

    def anomalous_metrics(self) -> list[str]:
        return [metric for metric, onsets in self._state.anomalies.items() if onsets]

    def grade(self, place: Place, metric: str) -> tuple[int, Deviation] | None:
        return self._state.grades.get(metric, {}).get(place)

    def anomalous_since(self, place: Place, metric: str) -> int | None:
        since = self._state.anomalies.get(metric, {}).get(place)
        return since if since is not None and self.series.value(place, metric) is not None else None

    def logged(self, signature: str, since: int, device: str | None = None) -> list[LogEvent]:
        by_device = self._state.logs.get(signature, {})
        since = max(since, self.tick - LOG_MEMORY)
        devices = sorted(by_device) if device is None else [device]
        return [event for name in devices for event in by_device.get(name, ()) if event.time >= since]

    def logged_after(self, signature: str, since: int, read: Mapping[str, int]) -> Iterator[LogEvent]:
        """As `logged`, but only what came after the time that `read` gives for each device."""
        by_device, since = self._state.logs.get(signature, {}), max(since, self.tick - LOG_MEMORY)
        for name in sorted(name for name, events in by_device.items() if events[-1].time > read.get(name, 0)):
            after = max(read.get(name, 0), since - 1)
            yield from by_device[name][bisect(by_device[name], after, key=_time_of) :]

    def jobs_crossing(self, place: Place, since: int) -> list[JobRun]:
        return self.jobs.crossing(self.graph, [place], since)

    def is_switch(self, device: str) -> bool:
        return device not in self.graph.hosts and bool(self.graph.tier(device) or device in self.sessions.devices)

    def is_up(self, port: Place) -> bool | None:
        history = self.ports.ports.get(port)
        if history is not None:
            return history.up
        state = self.series.last_value(port, "oper_up")
        if state is None:
            return None if self.series.value(port, LISTED_WHILE_UP) is None else True
        return state == 1

    def are_up(self, ports: Sequence[Place], rows: Array) -> list[bool | None]:
        """As `is_up`, of many at once."""
        states, changed = self.series.last_values(rows, "oper_up").tolist(), self.ports.ports
        return [
            self.is_up(port) if state != state or port in changed else state == 1
            for port, state in zip(ports, states, strict=True)
        ]

    def ports_of(self, device: str) -> list[Place]:
        """Those whose state is measured."""
        return self.series.places(device, "oper_up") or self.series.places(device, LISTED_WHILE_UP)

    def is_monitored(self, device: str) -> bool:
        """Whether it has reported anything but a job's steps."""
        if device not in self.presence.devices:
            return False
        metrics = self.series.metrics_of(device)
        of_jobs = {"step_seconds", *RANK_METRICS}
        return metrics.isdisjoint(of_jobs) or not metrics <= {"target_up", *of_jobs}

    def gpu_count(self, hosts: Sequence[str]) -> int:
        return len(self.groups.host_rows(hosts)[2])

    def link_is_up(self, port: Place) -> bool:
        """True unless an end is known to be down."""
        return all(self.is_up(end) is not False for end in self.graph.ends(port))

    def utilisation(self, port: Place) -> float | None:
        rate, speed = self.series.value(port, "tx_bytes"), self.series.value(port, "link_speed")
        return None if rate is None or not speed else rate * 8 / speed

    def is_fabric_port(self, port: Place) -> bool:
        """False for management ports, and for a host's ordinary NICs when it has RDMA ones."""
        if (management := self.graph.is_management(port)) or port.device not in self.graph.hosts:
            return not management
        nics = {nic for metric in _RDMA_METRICS for nic in self.series.places(port.device, metric)}
        peer = self.graph.peer(port)
        return port in nics or (peer is not None and self.graph.tier(peer.device) is not None)

    def session_port(self, session: SessionState) -> Place | None:
        """The port that a session runs over, where that can be told."""
        bfd = self.sessions.devices[session.device].get(f"bfd {session.peer}")
        if port := session.port or (bfd.port if bfd else ""):
            return self.place(session.device, port)
        peer = self._named_peer(session)
        cables = [port for port, far in self.graph.cables(session.device) if far.device == peer]
        return cables[0] if len(cables) == 1 else None

    def session_peer(self, session: SessionState) -> str | None:
        port = self.session_port(session)
        far = self.graph.peer(port) if port else None
        return far.device if far else self._named_peer(session)

    def _named_peer(self, session: SessionState) -> str | None:
        return session.peer_name or (self.graph.device_with_asn(session.peer_asn) if session.peer_asn else None)


def _measurements_of(parts: list[Digest]) -> list[Measurements]:
    """They refer to the names in earlier parts, so whatever follows a lost part is not measured."""
    unbroken = takewhile(lambda numbered: numbered[0] == numbered[1].part, enumerate(parts))
    return [digest.measurements for _, digest in unbroken if digest.measurements]
