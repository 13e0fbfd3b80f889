"""The simulation: seeded, free of I/O, and moved only by `advance`."""

import numpy as np

from grayline.simulator.conditions import Conditions
from grayline.simulator.counters import Count, Counters
from grayline.simulator.fabric import NIC_MTU, Device, Fabric, Flags, Floats, Port
from grayline.simulator.faults import Fault, fault_class
from grayline.simulator.jobs import Scheduler
from grayline.simulator.links import Links
from grayline.simulator.logs import Journal
from grayline.simulator.servers import Drives, Gpus
from grayline.simulator.shape import Harmless, Shape, SimulatorError
from grayline.simulator.traffic import Routes
from grayline.simulator.upsets import Upsets

DEFAULT_START = 1_772_445_600_000  # 2026-03-02T10:00:00Z
_HISTORY_S = 3_600
_WARM_UP_S = 120
_LOST_RAIL_SLOWDOWN = 2.5
_WATCHDOG_PAUSE_SHARE = 0.93
_OVERSIZE_SHARE = 1e-3


class Simulation:
    """The same arguments and the same calls give the same run."""

    def __init__(
        self,
        shape: Shape | None = None,
        *,
        seed: int = 0,
        start: int = DEFAULT_START,
        harmless: Harmless | None = None,
        step_ms: int = 1_000,
    ) -> None:
        if step_ms < 1:
            raise SimulatorError(f"step_ms must be positive, not {step_ms}")
        self.fabric = fabric = Fabric(shape or Shape())
        self.harmless = harmless or Harmless()
        self.now, self.step_ms, self._start = start, step_ms, start
        self._rng, self._poll_rng, self._fault_rng, parts = np.random.default_rng(seed).spawn(4)
        self.journal = Journal(fabric, parts.spawn(1)[0], start)
        self.links = Links(fabric, self.journal, parts.spawn(1)[0], start - 86_400_000)
        self.scheduler = Scheduler(fabric, parts.spawn(1)[0], start, self.harmless)
        self.counters = Counters(fabric, parts.spawn(1)[0])
        self.gpus = Gpus(fabric, parts.spawn(1)[0])
        self.drives = Drives(fabric, parts.spawn(1)[0])
        self._upsets = Upsets(self, parts.spawn(1)[0])
        #: By port, whether the PFC watchdog sees a storm arriving.
        self.stormed: Flags = np.zeros(len(fabric.ports), dtype=bool)
        self.conditions = Conditions(fabric)
        self.faults: list[Fault] = []
        skew = self.harmless.clock_skew_ms
        self._skew: list[int] = self._rng.integers(-skew, skew + 1, len(fabric.devices)).tolist()
        self._routed = b""
        self._settle()
        # A fabric in service has warm GPUs and counters far from zero.
        self._run(_HISTORY_S)
        self.counters.refresh_queues(start)

    def advance(self, until: int) -> None:
        while self.now < until:
            edges = [time for fault in self.faults for time in (fault.start, fault.end) if time and time > self.now]
            then = min(until, self.now + self.step_ms, *edges)
            seconds = (then - self.now) / 1000
            self._run(seconds)
            self.now = then
            self.scheduler.schedule(then, seconds)
            self.journal.chatter(then, seconds)
            self._upsets.run(seconds)
            self._settle()
            self.counters.refresh_queues(then)

    def inject(
        self,
        kind: str,
        device: str | None = None,
        component: str | None = None,
        *,
        strength: float = 1.0,
        at: int | None = None,
        duration_ms: int | None = None,
        variant: str | None = None,
        standing: bool = False,
    ) -> Fault:
        """Starts a fault now or `at` a later time. With no place given, one is drawn when the fault starts.

        A `standing` fault began an hour before the run, so that its onset is never seen.
        """
        start = self.now if at is None else at
        if start < self.now:
            raise SimulatorError("a fault cannot start in the past")
        fault = fault_class(kind)(self.fabric, device, component, strength, start, duration_ms, variant)
        if standing:
            if start != self._start or fault.variant not in fault.standing_variants:
                raise SimulatorError(f"this {kind} ({fault.variant}) cannot have been there from the start")
            fault.start -= _HISTORY_S * 1000
        if start == self.now:
            fault.begin(self, self._fault_rng)
        self.faults.append(fault)
        self._settle()
        if standing:
            self._run(_WARM_UP_S)
            self.counters.queue_values = self.counters.values.copy()
            self.journal.drain()
        return fault

    def clear(self, fault: Fault, at: int | None = None) -> None:
        fault.end = self.now if at is None else max(at, self.now)
        self._settle()

    def set_enabled(self, port: Port, *, enabled: bool) -> None:
        if self.links.enabled[port.index] != enabled:
            self.links.enabled[port.index] = enabled
            self.journal.admin(self.now, port, enabled=enabled)
            self._settle()

    def set_mtu(self, port: Port, mtu: int) -> None:
        if self.links.mtu[port.index] != mtu:
            self.links.mtu[port.index] = mtu
            self._settle()

    def set_drained(self, switch: Device, *, drained: bool) -> None:
        self.links.drained[switch.ports] = drained
        self._settle()

    def reachable(self, device: Device) -> bool:
        return bool(self.journal.audible[device.index])

    def misses_poll(self) -> bool:
        return self._poll_rng.random() < self.harmless.missed_poll_share

    def clock_of(self, device: Device, time: int | None = None) -> int:
        """What the device believes the time to be."""
        return (self.now if time is None else time) + self._skew[device.index]

    def _settle(self) -> None:
        """Brings every state that follows at once from faults and configuration up to date."""
        fabric, links, conditions = self.fabric, self.links, Conditions(self.fabric)
        self._upsets.apply(conditions)
        conditions.oversize_share[links.mtu < NIC_MTU] = _OVERSIZE_SHARE
        for fault in self.faults:
            if fault.active(self.now):
                if not fault.begun:
                    fault.begin(self, self._fault_rng)
                fault.play(self)
                fault.apply(conditions, self.now - fault.start)
        self.journal.audible = conditions.powered & conditions.reporting & fabric.monitored
        for device in np.flatnonzero(conditions.powered & ~self.conditions.powered):
            self.counters.clear(fabric.devices[device])
            self.journal.boot(self.now, fabric.devices[device])
        if conditions.swapped_cables != self.conditions.swapped_cables:
            fabric.swap_cables(conditions.swapped_cables)
        self.conditions = conditions
        self._watch_for_storms()

        link_changed, session_changed = links.update(self.now, conditions)
        self.counters.values[Count.LINK_CHANGES] += link_changed
        self.counters.values[Count.LINK_DOWNS] += link_changed & ~links.up
        self.counters.values[Count.SESSIONS_ESTABLISHED] += session_changed & links.established

        inputs = (self.scheduler.sends_to, links.forwarding, conditions.ecmp_weight)
        routed = b"".join(array.tobytes() for array in (*inputs, fabric.peer))
        if routed != self._routed:
            self._routed, self.routes = routed, Routes(fabric, *inputs)

    def _run(self, seconds: float) -> None:
        scheduler, routes, conditions = self.scheduler, self.routes, self.conditions
        pauses = routes.spread_pauses(conditions.pause_share)
        scheduler.train(self.now, seconds, self._host_slowdown(pauses))
        senders = routes.source // self.fabric.shape.rails
        rates = (scheduler.load * scheduler.activity)[senders] * (routes.capacity > 0)
        self.counters.carry(seconds, rates, pauses, routes, self.links, conditions)
        self._refuse_messages(seconds)
        self.gpus.run(seconds, scheduler.activity, (scheduler.job_of >= 0) & (scheduler.writing == 0), conditions)
        self.drives.run(seconds, scheduler.activity, scheduler.writing, conditions)

    def _host_slowdown(self, pauses: Floats) -> Floats:
        fabric, routes, conditions = self.fabric, self.routes, self.conditions
        senders = routes.source // fabric.shape.rails
        loss = routes.worst(conditions.loss_share(fabric.peer))
        crowding = 1 + routes.worst((1 + conditions.extra_load) / self.links.speed_share - 1)
        # Go-back-N resends a whole window for each lost packet.
        throughput = routes.capacity * (1 - routes.worst(pauses[fabric.peer])) / (crowding * (1 + 500 * loss))
        throughput /= 1 + routes.worst(np.maximum(self.counters.demand - 1, 0))
        # Only the part of a step that is spent communicating stretches.
        stretched = 1 + self.scheduler.load[senders] * (1 / np.maximum(throughput, 0.01) - 1)
        slowdown = np.ones(len(fabric.hosts))
        np.maximum.at(slowdown, senders, np.where(routes.capacity > 0, stretched, _LOST_RAIL_SLOWDOWN))
        cut_off = np.bincount(senders[routes.capacity == 0], minlength=len(slowdown)) == fabric.shape.rails
        slowdown[cut_off] = np.inf
        return slowdown * conditions.host_slowdown * self.gpus.slowdown(conditions)

    def _refuse_messages(self, seconds: float) -> None:
        rails, scheduler, starved = self.fabric.shape.rails, self.scheduler, self.conditions.starved_per_second
        for nic in np.flatnonzero(starved).tolist():
            host, rail = divmod(nic, rails)
            if scheduler.sends_to[host] != host and self.links.up[nic]:
                others = np.array([other for other in scheduler.running[scheduler.job_of[host]].hosts if other != host])
                self.counters.refuse(nic, others * rails + rail, starved[nic] * scheduler.activity[host] * seconds)

    def _watch_for_storms(self) -> None:
        """The watchdog only alerts, so the pauses go on."""
        stormed = self.conditions.pause_share[self.fabric.peer] >= _WATCHDOG_PAUSE_SHARE
        stormed[: self.fabric.nic_count] = False
        for port in np.flatnonzero(stormed != self.stormed):
            self.counters.values[Count.WATCHDOG_STORMS, port] += stormed[port]
            self.journal.watchdog(self.now, self.fabric.ports[port], stormed=bool(stormed[port]))
        self.stormed = stormed
