"""Turns what was measured into evidence that a person can read and check."""

from statistics import median

from grayline.model.clock import MINUTE, SECOND, to_datetime
from grayline.model.digests import LogEvent
from grayline.model.evidence import Evidence, JobImpact, Point
from grayline.model.metrics import catalogue
from grayline.model.names import Place
from grayline.model.units import quantity
from grayline.processor.correlate.fabric import Fabric
from grayline.processor.correlate.jobs import Run
from grayline.processor.correlate.levels import Level


def rounded(value: float) -> float:
    """To the digits that a stored level really has."""
    return float(f"{value:.6g}")


def of_level(fabric: Fabric, level: Level) -> Evidence:
    metric = catalogue()[level.metric]
    history = fabric.levels.history(level.place, level.metric)
    has_baseline = level.baseline is not None and metric.unit not in ("state", "code", "mask") and not metric.tally
    baseline = level.baseline if has_baseline else None
    if metric.unit == "state" and level.value in (0, 1) and "(" not in metric.text:
        text = f"{level.place} {metric.text}: {'yes' if level.value else 'no'}"
    else:
        text = f"{level.place} {metric.text}: {quantity(level.value, metric.level_unit)}"
    if baseline is not None and quantity(baseline, metric.level_unit) != quantity(level.value, metric.level_unit):
        text += f" (usually {quantity(baseline, metric.level_unit)})"
    return Evidence(
        text=text,
        source="counters",
        device=level.place.device,
        component=level.place.component,
        window_start=to_datetime(history[0][0]),
        window_end=to_datetime(level.time),
        metric=level.metric,
        value=rounded(level.value),
        baseline=None if baseline is None else rounded(baseline),
        unit=metric.level_unit,
        series=[Point(to_datetime(time), rounded(value)) for time, value in history],
    )


def of_log(event: LogEvent, component: str | None = None) -> Evidence:
    moment = to_datetime(event.time)
    return Evidence(
        text=f"{event.device} logged: {event.message.strip()}",
        source="log",
        device=event.device,
        component=component,
        window_start=moment,
        window_end=moment,
    )


def step_series(fabric: Fabric, job: str) -> Place | None:
    """Where a job reports its step time."""
    places = fabric.levels.places_named(job, "step_seconds")
    return next((place for place in places if fabric.levels.value(place, "step_seconds") is not None), None)


def impact_on(fabric: Fabric, run: Run, since: int) -> JobImpact:
    job = run.job
    gpus = sum(map(len, job.gpus)) or None
    slowdown = _slowdown(fabric, job.id, since)
    lost = None
    if slowdown is not None and gpus is not None:
        hours = ((run.ended_at or fabric.tick) - max(since, run.started_at)) / (60 * MINUTE)
        lost = round(gpus * max(hours, 0) * slowdown / (1 + slowdown), 3)
    return JobImpact(job.id, job.name, job.user, gpus, slowdown, lost)


def _slowdown(fabric: Fabric, job: str, since: int) -> float | None:
    """By the median step since the fault began, which a checkpoint does not move."""
    place = step_series(fabric, job)
    level = fabric.levels.current(place, "step_seconds") if place else None
    if level is None or not level.baseline:
        return None
    steps = [value for time, value in fabric.levels.history(level.place, level.metric) if time >= since - SECOND]
    return round(max(median(steps) / level.baseline - 1, 0), 3) if steps else None
