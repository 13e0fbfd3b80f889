"""Reports each job's progress, beside the worst pauses and marks on the links that it can take."""

from functools import reduce

import numpy as np

from grayline.model.clock import SECOND
from grayline.model.names import Place
from grayline.model.telemetry.port_metrics import JobSample, PortMetrics, period_for
from grayline.processor.components import NO_ROW
from grayline.processor.series import Array
from grayline.processor.state.fabric import Fabric
from grayline.processor.state.job_activity import SAMPLE_EVERY
from grayline.processor.state.progress import Progress
from grayline.processor.state.store import SeriesStore
from grayline.topology.paths import climbing_switches

_PAUSE_FRAMES = ("pfc_rx_frames", "pfc_tx_frames")


class JobReporter:
    """It holds only caches, so it is no part of a checkpoint."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._tick = 0
        self._grouped_rows: Array | None = None
        self._paths: dict[tuple[str, ...], Array] = {}

    def report(self) -> PortMetrics | None:
        """None until the next report is due."""
        before, self._tick = self._tick, self._fabric.tick
        if self._tick // SAMPLE_EVERY == before // SAMPLE_EVERY:
            return None
        period = period_for(self._fabric.series.components.row_count)
        return PortMetrics(tick=self._tick, period=period, jobs=self._jobs())

    def _jobs(self) -> list[JobSample]:
        fabric, series = self._fabric, self._fabric.series
        if fabric.groups.rows is not self._grouped_rows:
            self._grouped_rows, self._paths = fabric.groups.rows, {}
        runs = fabric.jobs.runs
        placed = {job: run.job.nodes for job, run in runs.items() if run.ended_at is None}
        placed |= {job: () for job in fabric.progress.jobs if job not in runs}
        if not placed:
            return []
        self._paths = {
            hosts: self._paths[hosts] if hosts in self._paths else self._path_rows(hosts) for hosts in placed.values()
        }
        everywhere = series.components.all_rows()
        paused = _highest(series, everywhere, "pfc_rx_seconds", "pfc_tx_seconds")
        frames, marked = _highest(series, everywhere, *_PAUSE_FRAMES), series.values(everywhere, "ecn_share")
        return [self._job(job, self._paths[hosts], paused, frames, marked) for job, hosts in sorted(placed.items())]

    def _job(self, job: str, rows: Array, paused: Array, frames: Array, marked: Array) -> JobSample:
        series, progress = self._fabric.series, self._fabric.progress.jobs.get(job) or Progress()
        worst_pause, worst_frames, worst_mark = (_worst(series, rows, each) for each in (paused, frames, marked))
        overdue = progress.is_overdue and progress.halted_at is not None
        return JobSample(
            job=job,
            scheduled=job in self._fabric.jobs.runs,
            step_seconds=series.value(progress.reporter, "step_seconds") if progress.reporter and not overdue else None,
            usual_step_seconds=progress.usual_step,
            slowdown=(progress.slowdown or None) if progress.quiet or progress.halted_at else progress.slowdown,
            estimated=progress.estimated,
            stalled=progress.is_stalled,
            halted_seconds=progress.halted_at and max(series.tick - progress.halted_at, 0) / SECOND,
            checkpoint_at=progress.checkpointed_at,
            paused=worst_pause[0],
            paused_at=worst_pause[1] or worst_frames[1],
            pause_frames=worst_frames[0],
            marked=worst_mark[0],
            marked_at=worst_mark[1],
            traffic=progress.samples[-1].traffic if progress.samples else None,
            gpu_busy=progress.samples[-1].gpu_busy if progress.samples else None,
        )

    def _path_rows(self, hosts: tuple[str, ...]) -> Array:
        graph, groups = self._fabric.graph, self._fabric.groups
        uplinks = map(groups.uplink_rows, climbing_switches(graph, hosts))
        parts = [*groups.host_rows(hosts)[:2], *uplinks]
        rows: Array = np.concatenate(parts)
        known: Array = rows[rows != NO_ROW]
        return known


def _highest(series: SeriesStore, rows: Array, *metrics: str) -> Array:
    reported = [metric for metric in metrics if metric in series.metrics] or metrics[:1]
    highest: Array = reduce(np.fmax, (series.values(rows, metric) for metric in reported))
    return highest


def _worst(series: SeriesStore, rows: Array, by_row: Array) -> tuple[float | None, Place | None]:
    values = by_row[rows]
    if np.isnan(values).all():
        return None, None
    worst = int(np.nanargmax(values))
    return float(values[worst]), series.components.place_at(rows[worst]) if values[worst] > 0 else None
