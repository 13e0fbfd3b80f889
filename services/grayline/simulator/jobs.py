"""The scheduler and its training jobs."""

import msgspec
import numpy as np

from grayline.simulator.fabric import Fabric, Flags, Floats, Indexes
from grayline.simulator.shape import Harmless

_NAMES = ("pretrain", "finetune", "distill", "reward-model", "vision")
_USERS = ("research", "platform", "speech")
_RECORD_KEPT_MS = 300_000  # Slurm's default MinJobAge
_CHECKPOINT_ACTIVITY = 0.05
_MEAN_QUEUE_WAIT_S = 60


class Job(msgspec.Struct, kw_only=True):
    id: int
    name: str
    user: str
    hosts: list[int]  # in ring order
    started: int
    ends: int | None
    step_seconds: float
    load: float  # mean share of each NIC's line rate
    checkpoint_every_ms: int
    checkpoint_ms: int
    last_step_seconds: float | None = None
    outcome: str = "COMPLETED"
    _progress: float = 0.0
    _elapsed: float = 0.0

    def checkpointing(self, now: int) -> bool:
        return (now - self.started) % self.checkpoint_every_ms >= self.checkpoint_every_ms - self.checkpoint_ms

    def train(self, seconds: float, pace: float, jitter: float) -> None:
        self._elapsed += seconds
        self._progress += seconds * pace / self.step_seconds
        if self._progress >= 1:
            self.last_step_seconds = jitter * self._elapsed / self._progress
            self._progress = self._elapsed = 0.0


class Scheduler:
    """Keeps the hosts busy, and says by host who sends to whom and how hard."""

    def __init__(self, fabric: Fabric, rng: np.random.Generator, now: int, harmless: Harmless) -> None:
        self._fabric, self._rng, self._mean_lifetime_ms = fabric, rng, harmless.mean_job_lifetime_ms
        self._cancelled_share = harmless.cancelled_job_share
        self._next_id = int(rng.integers(1_000, 90_000))
        self.running: list[Job] = []
        self.finished: list[Job] = []
        hosts = len(fabric.hosts)
        #: Position in `running`, or -1 for an idle host.
        self.job_of: Indexes = np.full(hosts, -1)
        #: The next host in the ring; a host that sends to nobody is its own.
        self.sends_to: Indexes = np.arange(hosts)
        self.load: Floats = np.zeros(hosts)
        self.activity: Floats = np.zeros(hosts)
        self.writing: Floats = np.zeros(hosts)
        self.drained: Flags = np.zeros(hosts, dtype=bool)
        for group in self._first_allocation():
            job = self._start(group, now - int(rng.integers(600_000, 7_200_000)), now)
            job.last_step_seconds = job.step_seconds
        self._index()

    def schedule(self, now: int, seconds: float) -> None:
        done = [job for job in self.running if job.ends is not None and job.ends <= now]
        self.finished = [job for job in self.finished + done if now - (job.ends or now) < _RECORD_KEPT_MS]
        idle = np.flatnonzero((self.job_of < 0) & ~self.drained)
        starts = self._mean_lifetime_ms > 0 and len(idle) >= 2 and self._rng.random() < seconds / _MEAN_QUEUE_WAIT_S
        if starts:
            size = int(self._rng.integers(2, min(len(idle), 2 * self._fabric.shape.hosts_per_unit) + 1))
            self._start(idle[:size].tolist(), now, now)
        if done or starts:
            self.running = [job for job in self.running if job not in done]
            self._index()

    def fail_host(self, host: int, now: int) -> None:
        if job := self.job_on(host):
            job.ends, job.outcome = now, "NODE_FAIL"

    def job_on(self, host: int) -> Job | None:
        return self.running[self.job_of[host]] if self.job_of[host] >= 0 else None

    def train(self, now: int, seconds: float, host_slowdown: Floats) -> None:
        """Collectives are synchronous, so a job runs at the pace of its slowest host."""
        self.activity[:] = self.writing[:] = 0
        for job, jitter in zip(self.running, self._rng.normal(1, 0.008, len(self.running)).tolist(), strict=True):
            saving = job.checkpointing(now)
            pace = 0.0 if saving else 1 / float(host_slowdown[job.hosts].max())
            job.train(seconds, pace, jitter)
            self.activity[job.hosts] = _CHECKPOINT_ACTIVITY if saving else pace / jitter
            self.writing[job.hosts] = saving

    def _first_allocation(self) -> list[list[int]]:
        """Each pair of units holds a job of each unit's own and one that crosses the spines."""
        size, hosts = self._fabric.shape.hosts_per_unit, list(range(len(self._fabric.hosts)))
        groups = []
        for first in range(0, len(hosts), 2 * size):
            pair = hosts[first : first + 2 * size]
            own = (size + 1) // 2
            groups += [pair] if len(pair) == size else [pair[:own], pair[own:-own], pair[-own:]]
        return groups

    def _start(self, hosts: list[int], started: int, now: int) -> Job:
        rng, lifetime = self._rng, self._mean_lifetime_ms
        self._next_id += int(rng.integers(1, 12))
        half = len(hosts) // 2
        # Alternating between the halves makes every hop of a job in two units cross the spines.
        ring = [host for pair in zip(hosts[:half], hosts[half:], strict=False) for host in pair] + hosts[2 * half :]
        job = Job(
            id=self._next_id,
            name=_NAMES[rng.integers(len(_NAMES))],
            user=_USERS[rng.integers(len(_USERS))],
            hosts=ring,
            started=started,
            ends=now + int(lifetime * rng.uniform(0.1, 1.9)) if lifetime else None,
            step_seconds=rng.uniform(1.0, 3.5),
            load=rng.uniform(0.35, 0.6),
            checkpoint_every_ms=int(rng.integers(600, 1800)) * 1000,
            checkpoint_ms=int(rng.integers(8, 20)) * 1000,
        )
        if self._cancelled_share and rng.random() < self._cancelled_share:
            job.outcome = "CANCELLED"
        self.running.append(job)
        return job

    def _index(self) -> None:
        self.job_of[:], self.load[:] = -1, 0
        self.sends_to[:] = np.arange(len(self.sends_to))
        for position, job in enumerate(self.running):
            self.job_of[job.hosts] = position
            self.sends_to[job.hosts] = np.roll(job.hosts, -1)
            self.load[job.hosts] = job.load
