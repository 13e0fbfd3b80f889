"""What a job's series shows, apart from any diagnosis."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from statistics import mean, median

from grayline.gateway.views import JobPoint

# As in detection: smaller changes of step time are noise, and fewer slow samples in a row are a checkpoint.
SLOW = 0.1
LASTING_POINTS = 5
_STUMBLES, _STUMBLING_SHARE = 3, 0.2


@dataclass(frozen=True)
class Stretch:
    since: datetime
    until: datetime
    step_seconds: float
    usual_seconds: float

    @property
    def slowdown(self) -> float:
        return self.step_seconds / self.usual_seconds - 1

    @property
    def lost_seconds(self) -> float:
        return (self.until - self.since).total_seconds() * (1 - self.usual_seconds / self.step_seconds)


@dataclass(frozen=True)
class Pace:
    # The median of the whole series; null where no step time was reported beside a usual one.
    whole: Stretch | None
    # The costliest first.
    slow: list[Stretch]
    spikes: int
    reported: bool
    # When each step was sampled, and whether it was slow.
    samples: list[tuple[datetime, bool]]

    def stumbled(self, since: datetime, until: datetime) -> bool:
        """Whether slow steps, though never many in a row, were far more common in this interval than outside it."""
        inside = [slow for time, slow in self.samples if since <= time <= until]
        outside = [slow for time, slow in self.samples if not since <= time <= until]
        return sum(inside) >= _STUMBLES and mean(inside) >= max(_STUMBLING_SHARE, 2 * mean(outside or [0]))


def _stretch(points: list[tuple[datetime, float, float]]) -> Stretch:
    return Stretch(points[0][0], points[-1][0], median(it[1] for it in points), median(it[2] for it in points))


def pace_of(series: list[JobPoint]) -> Pace:
    known = [
        (point.time, point.step_seconds, point.usual_step_seconds)
        for point in series
        if point.step_seconds and point.usual_step_seconds
    ]
    runs = [list(run) for slow, run in groupby(known, lambda it: it[1] >= it[2] * (1 + SLOW)) if slow]
    # A short interval cannot hold a long run; there, it is enough that all of it was slow.
    lasting = [run for run in runs if len(run) >= min(LASTING_POINTS, len(known))]
    return Pace(
        whole=_stretch(known) if known else None,
        slow=sorted(map(_stretch, lasting), key=lambda each: each.lost_seconds, reverse=True),
        spikes=len(runs) - len(lasting),
        reported=any(point.step_seconds for point in series),
        samples=[(time, step >= usual * (1 + SLOW)) for time, step, usual in known],
    )
