"""What each kind of run reports, and the targets that it is held to."""

from collections.abc import Iterator, Sequence
from math import inf, isfinite, nan
from typing import NamedTuple

import numpy as np

from benchmarks.scale.bulk import BulkRun
from benchmarks.scale.faults import Outcome
from benchmarks.scale.live import LiveRun
from benchmarks.scale.usage import GIB

MILLION = 1e6
_WHOLE_PATH = ("collector", "kafka", "processor", "dedup", "postgres")
_DELIVERED = 0.98


class Figure(NamedTuple):
    what: str
    value: float
    at_least: float = -inf
    at_most: float = inf

    @property
    def missed(self) -> bool:
        return not self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        bounds = ("at least", self.at_least), ("at most", self.at_most)
        target = ", ".join(f"{side} {bound:g}" for side, bound in bounds if isfinite(bound))
        verdict = "MISSED" if self.missed else "met" if target else ""
        return f"{self.what:<84}{round(self.value, 3):>10.7g}  {target:<15}{verdict}".rstrip()


def of_outcome(outcome: Outcome) -> Iterator[Figure]:
    yield Figure(f"faults that were not paged, of {len(outcome.delays)}", outcome.delays.count(inf), at_most=0)
    yield Figure("other pages", outcome.other_pages, at_most=0)


def of_live(run: LiveRun) -> Iterator[Figure]:
    yield Figure("interfaces", run.interfaces)
    yield Figure("million samples", run.samples / MILLION)
    yield Figure("share of the samples that were due", run.samples / run.due, at_least=_DELIVERED)
    yield from (Figure(f"CPU-seconds of {process}", used) for process, used in run.cpu_seconds.items())
    yield from (Figure(f"peak memory of {process}, GiB", peak / GIB) for process, peak in run.peak_bytes.items())
    if run.outcome.delays:
        yield Figure("whole path, million samples a CPU-second", _whole_path_rate(run) / MILLION)
        yield from of_outcome(run.outcome)


def collector_rate(run: LiveRun, at_least: float) -> Figure:
    return Figure(
        "collector, million samples a CPU-second", run.samples / run.cpu_seconds["collector"] / MILLION, at_least
    )


def of_latency(run: LiveRun, at_most: float) -> Iterator[Figure]:
    for topic, seconds in run.arrivals.items():
        yield Figure(f"seconds from a tick's end to the last of its {topic}, median", float(np.median(seconds or inf)))
    yield Figure("seconds from deciding tick to topic, median", float(np.median(run.latencies or inf)))
    slowest = float(np.quantile(run.latencies or [inf], 0.99, method="higher"))
    yield Figure(f"seconds from deciding tick to topic, p99 of {len(run.latencies)}", slowest, at_most=at_most)


def _whole_path_rate(run: LiveRun) -> float:
    return run.samples / sum(run.cpu_seconds[process] for process in _WHOLE_PATH)


def against_rivals(runs: Sequence[LiveRun]) -> Iterator[Figure]:
    """Each is held against grayline in its own run.

    All are credited with the same samples, those that grayline reads, in the share of pages that each scraped.
    """
    rivals = {name: rival for run in runs for name, rival in run.rivals.items()}
    ratios = {
        name: _whole_path_rate(run) * rival.cpu_seconds / (run.due * rival.scraped) if rival.scraped else inf
        for run in runs
        for name, rival in run.rivals.items()
    }
    cheapest = min(ratios, key=ratios.__getitem__)
    for name, rival in rivals.items():
        # The one that the target is held against must have done the whole job.
        scraped, alerted = (_DELIVERED, 1) if name == cheapest else (-inf, -inf)
        yield Figure(f"{name}: share of the scrapes that were due", rival.scraped, at_least=scraped)
        yield Figure(f"{name}: share of the faults that it alerted on", rival.alerted, at_least=alerted)
        yield Figure(f"{name}: CPU-seconds", rival.cpu_seconds)
        yield Figure(f"{name}: the whole path over it", ratios[name] if rival.scraped else nan)
    yield Figure("the whole path over the cheapest rival", ratios[cheapest], at_least=4.5)


def of_bulk(run: BulkRun, *, worker_gib: float, rate: float = -inf) -> Iterator[Figure]:
    yield Figure("interfaces", run.interfaces)
    yield Figure("million series", run.series / MILLION)
    yield Figure(f"million samples in {len(run.resident)} minutes", run.samples / MILLION)
    yield Figure(f"hosts replaced, beside {run.jobs} jobs started", run.replaced_hosts)
    yield Figure("workers' CPU-seconds in the two minutes before", run.start_up_seconds)
    yield from (Figure(f"CPU-seconds of {process}", used) for process, used in run.cpu_seconds.items())
    yield Figure("processor, million samples a CPU-second", run.samples / run.processor_seconds / MILLION, rate)
    for worker, peak in run.peaks.items():
        yield Figure(f"peak memory of {worker}, GiB", peak / GIB, at_most=worker_gib)
    yield Figure("seconds of input until one more degrading link is named", run.link_named_after, at_most=60)
    yield from of_outcome(run.outcome)
