"""Each job's progress, from its steps where it reports them, and otherwise from its NICs and GPUs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import median, median_low

import msgspec

from grayline.model.clock import MINUTE, SECOND
from grayline.model.names import Place
from grayline.processor.state.faint_slowdown import FaintSlowdown
from grayline.processor.state.job_activity import SAMPLE_EVERY, JobActivity, activity_of, typical
from grayline.processor.state.peers import PortGroups
from grayline.processor.state.presence import Presence
from grayline.processor.state.sending import QUIET_SHARE, Sending
from grayline.processor.state.slowdowns import Slowdowns, noise_of
from grayline.processor.state.store import Sample, SeriesStore
from grayline.topology.jobs import JobBook, JobRun

KEEP_SAMPLES = 60
MIN_STEPS = 8
# The usual step is pinned once there are this many, and may then drift this far up. The rest is a creeping slowdown.
ANCHOR_STEPS, DRIFT = 30, 1.02
KEEP_CHECKPOINTS = 8
# A step that has not ended after twice the last one's time, and this long, is overdue.
OVERDUE_AFTER = 15 * SECOND
# In bytes a second for each NIC: well above what LLDP, ARP and keep-alives send.
MIN_TRAFFIC = 2e4
# Traffic tells the step time only of a job that sends this steadily, and whose GPUs are this evenly busy.
STEADY, IN_STEP = 0.1, 0.06
BUSY, SPINNING = 0.5, 0.8
# A GPU that spins in a collective draws little more than at idle. One that generates or evaluates draws over half.
SPINNING_POWER = 0.45
# With its NVLinks silent too, this much power is still no work.
SILENT_LINKS, SILENT_LINKS_POWER = 0.1, 0.7
# GPUs that wait draw less, by at least this part of the time that they lose.
WAITING_SAVES = 0.25
# When the clocks of most of its GPUs fall this far, someone has capped the whole job.
CAPPED_CLOCK = 0.96
HUNG_AFTER = 2 * MINUTE
# Without GPU telemetry a hang looks like a phase. PyTorch's own time-out is ten minutes.
HUNG_UNSEEN_AFTER, HUNG_STEPLESS_AFTER = 150 * SECOND, 10 * MINUTE


class Quiet(msgspec.Struct):
    """A spell without progress. It may be a hang, or a checkpoint or a phase of the job's own."""

    since: int
    # When it was last seen at work.
    active_at: int
    spinning_since: int | None = None
    # Its GPUs are at work, so this is a phase.
    working: bool = False
    hung: bool = False
    # The time that it has cost lies between these: its last progress, and the last poll that showed none.
    stopped_at: int = 0
    until: int = 0

    @property
    def worked_until(self) -> int:
        return self.active_at if self.active_at >= self.since else self.stopped_at or self.since

    def lost_seconds(self, until: int | None = None) -> float:
        return max((until or self.until) - self.worked_until, 0) / SECOND


class Progress(msgspec.Struct):
    started_at: int = 0
    reporter: Place | None = None
    steps: list[tuple[int, float]] = []
    # When the step gauge was last read.
    read_at: int = 0
    # By its ranks' step counters, if they have any.
    overdue: bool | None = None
    normal_steps: list[float] = []
    anchor: float | None = None
    # (start, longest step) of each past slowdown that was brief and steep.
    checkpoints: list[tuple[int, float]] = []
    # When it was last seen to have finished a checkpoint: by such a step, or by GPUs that were idle and are busy again.
    checkpointed_at: int | None = None
    samples: list[JobActivity] = []
    normal_samples: list[JobActivity] = []
    usual: JobActivity | None = None
    slowdowns: Slowdowns = msgspec.field(default_factory=Slowdowns)
    faint: FaintSlowdown | None = None
    estimated: bool = False
    quiet: Quiet | None = None
    # The spell that ended in this tick, whose full cost is known only now.
    ended_quiet: Quiet | None = None
    # The longest spell of quiet that it has come back from.
    longest_quiet: int = 0
    # It has worked on without its network, as between the rounds of reinforcement learning.
    has_phases: bool = False
    # In this tick a fault is to blame for its slowdown, or for its quiet.
    blamed: bool = False
    blamed_for_stall: bool = False

    @property
    def usual_step(self) -> float | None:
        if len(self.normal_steps) < MIN_STEPS:
            return None
        return min(median(self.normal_steps), DRIFT * (self.anchor or float("inf")))

    @property
    def is_overdue(self) -> bool:
        """A loop goes on exporting its last step's time while the next does not end."""
        if self.overdue is not None:
            return self.overdue
        if len(self.steps) < 2:
            return False
        time, seconds = self.steps[-1]
        return self.read_at - time > max(2 * seconds * SECOND, OVERDUE_AFTER)

    @property
    def _step_due_at(self) -> int:
        time, seconds = self.steps[-1]
        return time + int(seconds * SECOND)

    @property
    def halted_at(self) -> int | None:
        """When it last made progress, if it makes none now. That may be a checkpoint or a hang."""
        if self.quiet is not None:
            return None if self.quiet.working else self.quiet.worked_until
        # A step time that is rounded can repeat, so it is not overdue while the job sends as usual.
        usual, now = (self.usual and self.usual.traffic) or 0, (self.samples and self.samples[-1].traffic) or 0
        sends = usual >= MIN_TRAFFIC and now >= (1 - 2 * STEADY) * usual
        return self._step_due_at if self.steps and self.is_overdue and not sends else None

    @property
    def is_measured(self) -> bool:
        return bool(self.slowdowns.readings)

    @property
    def slowdown(self) -> float | None:
        """At present: that of its slowdown, once that is lasting or a fault is to blame. A checkpoint is neither."""
        slowdowns = self.slowdowns
        if slowdowns.shifts and (self.blamed or slowdowns.is_lasting):
            return round(slowdowns.shifts[-1].size, 3)
        if self.faint and self.blamed:
            return round(self.faint.size, 3)
        return None if slowdowns.least is None else round(max(slowdowns.least, 0), 3) * bool(slowdowns.shifts)

    @property
    def is_stalled(self) -> bool:
        return self.blamed_for_stall or (self.quiet is not None and self.quiet.hung)

    @property
    def is_idle(self) -> bool:
        """As in a checkpoint."""
        return bool(self.samples) and (busy := self.samples[-1].gpu_busy) is not None and busy < BUSY

    @property
    def is_in_step(self) -> bool:
        """Whether its GPUs are evenly busy, or its hosts differ always alike, as the stages of a pipeline do."""
        idlest = [each.idlest for each in self.normal_samples if each.idlest]
        even = self.usual is None or (self.usual.gpu_spread or 0) <= IN_STEP
        return even and (not idlest or noise_of(idlest) <= IN_STEP)

    def step(self, time: int, seconds: float) -> None:
        self.read_at = time
        if seconds <= 0 or (self.steps and seconds == self.steps[-1][1]):
            return
        self.steps = [*self.steps[-MIN_STEPS:], (time, seconds)]
        if (usual := self.usual_step) is not None:
            self.estimated = False
            brief = self.slowdowns.read(time, seconds / usual - 1, noise_of(self.normal_steps))
            if brief and not self.blamed:
                self.checkpoints = [*self.checkpoints[-KEEP_CHECKPOINTS:], (brief[0], usual * (1 + brief[1]))]
                self.checkpointed_at = brief[0]
            self._follow_faint(time, seconds, usual)
        if not self.slowdowns.shifts:
            self.normal_steps = [*self.normal_steps[-KEEP_SAMPLES:], seconds]
            if len(self.normal_steps) >= ANCHOR_STEPS:
                recent = median(self.normal_steps)
                self.anchor = recent if self.anchor is None or recent * DRIFT**2 < self.anchor else self.anchor

    def _follow_faint(self, time: int, seconds: float, usual: float) -> None:
        if self.faint is not None:
            self.faint.step(time, seconds, blamed=self.blamed, counted_elsewhere=bool(self.slowdowns.shifts))
            self.faint = None if self.faint.is_over else self.faint
        elif not self.slowdowns.shifts:
            self.faint = FaintSlowdown.find(self.slowdowns.readings, usual, self.normal_steps)

    def sample(
        self,
        sample: JobActivity,
        interval: Callable[[], int],
        is_shared: Callable[[], bool],
        sending: Callable[[float], Sending],
    ) -> None:
        """`interval` gives how often its hosts are polled, and `is_shared` whether other jobs use them."""
        if self.is_idle and self.usual and (sample.gpu_busy or 0) >= SPINNING and not self.has_phases:
            self.checkpointed_at = sample.time
        self.samples = [*self.samples[-KEEP_SAMPLES:], sample]
        self._follow_quiet(sample, sending)
        stepping = sample.step is not None and self.usual_step is not None and not self.is_overdue
        estimate = None if stepping or self.quiet else self._estimate(sample)
        if estimate is not None and (estimate[0] <= 0 or not is_shared()):
            self.estimated = True
            # One poll is seen in several samples, and a checkpoint can straddle two.
            self.slowdowns.read(sample.time, *estimate, longer=3 * interval() if self.slowdowns.shifts else 0)
        if not (self.slowdowns.shifts or self.quiet or self.is_idle):
            self.normal_samples = [*self.normal_samples[-KEEP_SAMPLES:], sample]
            self.usual = typical(self.normal_samples)

    def accept_as_usual(self) -> None:
        """Takes the present step time as the usual one."""
        self.normal_steps, self.anchor, self.normal_samples, self.slowdowns = [], None, [], Slowdowns()
        self.faint = None

    def at_work_since(self, time: int) -> list[JobActivity]:
        """The samples that are wholly of the time after `time`, without checkpoints."""
        return [each for each in self.samples if each.time > time + 2 * SAMPLE_EVERY and (each.gpu_busy or 0) >= BUSY]

    def is_capped_since(self, time: int) -> bool:
        clocks, usual = [each.gpu_clock for each in self.at_work_since(time) if each.gpu_clock], self.usual
        return bool(clocks and usual and usual.gpu_clock and median(clocks) < CAPPED_CLOCK * usual.gpu_clock)

    def gpus_wait(self, slowdown: float, samples: Sequence[JobActivity]) -> bool | None:
        """Whether they draw less power, as they do when held back. Doing more work in a step, they would not."""
        powers = [each.gpu_power for each in samples if each.gpu_power and (each.gpu_busy or 0) >= BUSY]
        if not powers or self.usual is None or not self.usual.gpu_power:
            return None
        return median_low(powers) <= self.usual.gpu_power * (1 - WAITING_SAVES * slowdown / (1 + slowdown))

    def sends_less(self, slowdown: float, samples: Sequence[JobActivity]) -> bool | None:
        """Whether its traffic fell as its steps lengthened. Steps that send more are doing more work."""
        rates, usual = [each.traffic for each in samples if each.traffic], (self.usual and self.usual.traffic) or 0
        if not rates or usual < MIN_TRAFFIC:
            return None
        return median_low(rates) <= usual * (1 - WAITING_SAVES * slowdown / (1 + slowdown))

    def _estimate(self, sample: JobActivity) -> tuple[float, float] | None:
        """(slowdown, noise). Each step sends the same bytes, so the rate of steps is that of the traffic."""
        usual, rates = self.usual, [each.traffic for each in self.normal_samples if each.traffic]
        if usual is None or not sample.traffic or len(rates) < MIN_STEPS or (usual.traffic or 0) < MIN_TRAFFIC:
            return None
        noise = noise_of(rates)
        if noise > STEADY or not self.is_in_step or (self.is_idle and not self.slowdowns.is_lasting):
            return None
        slowdown = median(rates) / sample.traffic - 1
        return (0 if self.gpus_wait(slowdown, [sample]) is False else slowdown), noise

    def _follow_quiet(self, sample: JobActivity, sending: Callable[[float], Sending]) -> None:
        usual = (self.usual and self.usual.traffic) or 0
        overdue = (sample.step is not None or bool(self.overdue)) and self.is_overdue and len(self.steps) >= MIN_STEPS
        if usual < MIN_TRAFFIC:
            is_quiet = overdue
        elif sample.traffic is None:
            return
        else:
            # Traffic without a step or a GPU at work, as of a checkpoint's writes or of storage, ends no spell.
            stray = self.quiet and overdue and (self.is_idle or self._is_spinning(sample))
            is_quiet = sample.traffic < QUIET_SHARE * usual or bool(stray)
        if not (is_quiet or self.quiet):
            return
        nics = sending(usual) if usual >= MIN_TRAFFIC else None
        if self.quiet is None:
            stopped_at = (nics.stopped_at() if nics else self._step_due_at) or sample.time
            self.quiet = Quiet(sample.time, sample.time - 2 * SAMPLE_EVERY, stopped_at=stopped_at)
            self.slowdowns.stop(stopped_at)
        quiet = self.quiet
        self.slowdowns.resume(sample.time)
        if is_quiet:
            quiet.until = max(
                quiet.until, (nics and nics.quiet_until()) or (self.read_at if sample.step else sample.time)
            )
            self._judge_quiet(quiet, sample)
            return
        quiet.until = max(quiet.until, (nics.resumed_at() if nics else self.steps and self.steps[-1][0]) or 0)
        self.longest_quiet = max(self.longest_quiet, sample.time - quiet.since)
        self.has_phases |= quiet.active_at >= quiet.since
        self.quiet, self.ended_quiet = None, quiet

    def _judge_quiet(self, quiet: Quiet, sample: JobActivity) -> None:
        """Tells a hang from a phase of work."""
        if sample.gpu_busy is None:
            wait = HUNG_UNSEEN_AFTER if self.is_overdue else HUNG_STEPLESS_AFTER
            unseen = self.usual is None or self.usual.gpu_busy is None
            quiet.hung |= unseen and sample.time - quiet.since >= max(wait, 2 * self.longest_quiet)
        elif self._is_spinning(sample):
            quiet.working = False
            quiet.spinning_since = quiet.spinning_since or sample.time
            quiet.hung |= sample.time - quiet.since >= HUNG_AFTER and sample.time > quiet.spinning_since
        elif not quiet.hung:
            quiet.spinning_since, quiet.working = None, sample.gpu_busy >= BUSY
            quiet.active_at = sample.time if quiet.working else quiet.active_at

    def _is_spinning(self, sample: JobActivity) -> bool:
        usual = self.usual
        if (sample.gpu_busy or 0) < SPINNING or usual is None or not usual.gpu_power or sample.gpu_power is None:
            return False
        silent = (
            bool(usual.gpu_links)
            and sample.gpu_links is not None
            and sample.gpu_links < SILENT_LINKS * (usual.gpu_links or 0)
        )
        return sample.gpu_power < (SILENT_LINKS_POWER if silent else SPINNING_POWER) * usual.gpu_power


class ProgressBook(msgspec.Struct):
    jobs: dict[str, Progress] = {}

    def advance(
        self,
        book: JobBook,
        series: SeriesStore,
        groups: Callable[[], PortGroups],
        presence: Presence,
        steps: list[Sample],
        overdue: Mapping[str, bool | None],
    ) -> None:
        for job, progress in self.jobs.items():
            progress.overdue = overdue.get(job)
        self._read_steps(series, steps)
        for progress in self.jobs.values():
            progress.blamed = progress.blamed_for_stall = False
            progress.ended_quiet = None
        if series.tick % SAMPLE_EVERY:
            return
        for run in book.runs.values():
            if run.ended_at is None:
                progress = self._of(run)
                sample = activity_of(series, groups(), progress.reporter, run.job.nodes)
                progress.sample(
                    sample,
                    partial(presence.round_of, run.job.nodes),
                    partial(_shares_hosts, book, run),
                    partial(Sending.of, series, groups(), run.job.nodes),
                )
        for job, progress in list(self.jobs.items()):
            reports = progress.overdue or (progress.reporter and series.current(progress.reporter, "step_seconds"))
            if job not in book.runs and not reports:
                del self.jobs[job]

    def _read_steps(self, series: SeriesStore, steps: list[Sample]) -> None:
        for sample in sorted(steps):
            progress = self.jobs.setdefault(sample.place.component or "", Progress())
            # Where every rank reports, one of them speaks for the job.
            if progress.reporter is None or series.value(progress.reporter, "step_seconds") is None:
                progress.reporter = sample.place
            if progress.reporter == sample.place:
                progress.step(sample.time, sample.value)

    def _of(self, run: JobRun) -> Progress:
        """A job that is requeued starts afresh."""
        progress = self.jobs.get(run.job.id)
        if progress is None or progress.started_at not in (0, run.started_at):
            progress = self.jobs[run.job.id] = Progress()
        progress.started_at = run.started_at
        return progress


def _shares_hosts(book: JobBook, run: JobRun) -> bool:
    """Whether another job has run beside it, whose traffic and power would be taken for its own."""
    return len(book.on_hosts(run.job.nodes, run.started_at + MINUTE)) > 1
