"""Measures grayline against its performance targets. Exits 1 if one is missed."""

import argparse
import asyncio
import json
import resource
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from math import nan
from pathlib import Path

import numpy as np

from benchmarks.scale import figures
from benchmarks.scale.bulk import run_bulk
from benchmarks.scale.correlator import run_correlator
from benchmarks.scale.figures import MILLION, Figure
from benchmarks.scale.generator import Protocol
from benchmarks.scale.live import SHORTEST_SECONDS, LiveRun, Scope, run_live
from benchmarks.scale.logs import run_logs
from benchmarks.scale.overload import run_overload
from benchmarks.scale.usage import GIB
from benchmarks.truth import faults_of
from grayline.local.servers.tools import to_stderr
from grayline.local.stack import Stack, running_stack
from grayline.model.clock import MINUTE, SECOND, TICK

_CAPTURES = Path(__file__).resolve().parents[3] / "shared/captures/practice"
_USUAL_INTERFACES = 40_000
# What two cores and their memory hold beside two rivals.
_RIVALS_INTERFACES = 12_000
_STORM = 100_000
# Two pods.
_CAPACITY_STEP = 12_288
# Memory counts as flat if the last third of the run peaks no higher than this over the middle third.
_FLAT = 1.05
# What the correlator may hold of partitions that run ahead.
_OVERLOAD_GIB = 0.25


class Runs:
    def __init__(self, cleanup: ExitStack, args: argparse.Namespace) -> None:
        self._cleanup, self._args = cleanup, args
        self._root = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="grayline-bench-")))

    @cached_property
    def _stack(self) -> Stack:
        return self._cleanup.enter_context(running_stack(self._root / "stack", to_stderr))

    def _place(self) -> tuple[Stack, Path]:
        return self._stack, Path(tempfile.mkdtemp(dir=self._root))

    def _size(self, interfaces: int) -> int:
        return int(self._args.interfaces or interfaces)

    def _live(self, protocol: Protocol, scope: Scope, interfaces: int = _USUAL_INTERFACES) -> LiveRun:
        return run_live(*self._place(), protocol, self._size(interfaces), self._args.seconds, scope)

    def logs(self) -> Iterator[Figure]:
        run = run_logs()
        yield Figure("thousand lines a CPU-second, decoding", run.lines / run.collector_seconds / 1000)
        yield Figure("thousand lines a CPU-second, processing", run.lines / run.processor_seconds / 1000)
        both = run.lines / (run.collector_seconds + run.processor_seconds)
        yield Figure("thousand lines a CPU-second, both", both / 1000, at_least=50)
        yield from figures.of_outcome(run.outcome)

    def analyze(self) -> Iterator[Figure]:
        seconds, missed = [], 0
        for capture in sorted(_CAPTURES.glob("*.jsonl.xz")):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [sys.executable, "-m", "grayline", "analyze", str(capture), "--json"]
            output = subprocess.run(command, check=True, capture_output=True).stdout
            seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
            kinds = {incident["kind"] for incident in json.loads(output)["incidents"]}
            missed += sum(kinds.isdisjoint(fault.kinds) for fault in faults_of(capture))
        if not seconds:
            to_stderr(f"analyze was not measured: there are no captures in {_CAPTURES}")
            return
        yield Figure(f"CPU-seconds, median of {len(seconds)} captures", float(np.median(seconds)))
        yield Figure("CPU-seconds, slowest capture", max(seconds), at_most=3)
        yield Figure("faults that gave no incident of their kind", missed, at_most=0)

    def rivals(self) -> Iterator[Figure]:
        """Two cores do not hold all four at once."""
        scopes: list[Scope] = ["rivals dropping", "rivals storing"]
        runs = []
        for scope in scopes:
            runs.append(self._live("pages", scope, _RIVALS_INTERFACES))
            yield from (each._replace(what=f"beside the {scope}, {each.what}") for each in figures.of_live(runs[-1]))
        yield from figures.against_rivals(runs)

    def pages(self) -> Iterator[Figure]:
        run = self._live("pages", "whole path")
        return iter([*figures.of_live(run), figures.collector_rate(run, 1), *figures.of_latency(run, 1)])

    def sonic(self) -> Iterator[Figure]:
        run = self._live("sonic", "whole path")
        return iter([*figures.of_live(run), *figures.of_latency(run, 1)])

    def leaves(self) -> Iterator[Figure]:
        run = self._live("leaves", "whole path")
        return iter([*figures.of_live(run), *figures.of_latency(run, 1)])

    def sonic_collector(self) -> Iterator[Figure]:
        run = self._live("sonic", "collector")
        return iter([*figures.of_live(run), figures.collector_rate(run, 1)])

    def leaves_collector(self) -> Iterator[Figure]:
        run = self._live("leaves", "collector")
        return iter([*figures.of_live(run), figures.collector_rate(run, 0.7)])

    def capacity(self) -> Iterator[Figure]:
        """A size is held if nothing is lost or wrong, and no incident is a whole tick late."""
        held: dict[int, bool] = {}
        interfaces = self._size(5 * _CAPACITY_STEP)
        # Up while the sizes are held, or down until one is.
        while interfaces >= _CAPACITY_STEP and len(set(held.values())) < 2:
            run = run_live(*self._place(), "pages", interfaces, SHORTEST_SECONDS, "whole path")
            found = [*figures.of_live(run), *figures.of_latency(run, TICK / SECOND)]
            yield from (Figure(each.what, each.value) for each in found)
            held[run.interfaces] = not any(each.missed for each in found)
            interfaces += _CAPACITY_STEP if held[run.interfaces] else -_CAPACITY_STEP
        yield Figure("the most interfaces that were held", max(filter(held.get, held), default=0), at_least=1)

    def overload(self) -> Iterator[Figure]:
        run = asyncio.run(run_overload(*self._place(), self._size(_USUAL_INTERFACES)))
        yield Figure("minutes of input that waited, at most", run.most_behind / MINUTE, at_least=5)
        yield Figure("records that the lag metric showed, at most", run.highest_lag, at_least=1)
        yield Figure("records published and not handled", run.unhandled, at_most=0)
        yield Figure("processor's peak memory while in step, GiB", run.peak_in_step / GIB)
        yield Figure("GiB by which that peak rose", (run.peak - run.peak_in_step) / GIB, at_most=_OVERLOAD_GIB)
        yield Figure("seconds of input until one more degrading link is named", run.outcome.delays[-1], at_most=60)
        yield from figures.of_outcome(run.outcome)

    def correlator(self) -> Iterator[Figure]:
        usual, doubled = (run_correlator(self._size(_USUAL_INTERFACES), doubled=each) for each in (False, True))
        for run in (usual, doubled):
            yield Figure(f"its peak memory with {run.series / MILLION:.2f} million series, GiB", run.peak_bytes / GIB)
            yield from figures.of_outcome(run.outcome)
        yield Figure(
            "its memory with twice the series, over the usual", doubled.peak_bytes / usual.peak_bytes, at_most=1.1
        )

    def processor(self) -> Iterator[Figure]:
        size, minutes = self._size(400_000), self._args.minutes
        run = asyncio.run(run_bulk(*self._place(), size, minutes, storm=min(_STORM, size // 4), kill=True))
        yield from figures.of_bulk(run, worker_gib=4, rate=3)
        _, middle, last = (max(third) for third in np.array_split(run.resident, 3))
        yield Figure("memory in the last third over the middle one", last / middle, at_most=_FLAT)
        yield Figure("seconds until detection resumes after a kill", run.resumed_after or nan, at_most=60)
        if storm := run.storm:
            yield Figure("thousand events in the incident of the storm", storm.events / 1000)
            yield Figure("CPU-seconds until the storm is an incident", storm.cpu_seconds)
            yield Figure("of which beyond the usual", storm.cpu_seconds - storm.usual_cpu_seconds, at_most=10)

    def million(self) -> Iterator[Figure]:
        run = asyncio.run(run_bulk(*self._place(), self._size(1_000_000), self._args.minutes, workers=4))
        yield from figures.of_bulk(run, worker_gib=3)
        # A correlator that reports no CPU was not measured.
        share = run.correlator_seconds / run.processor_seconds or nan
        yield Figure("the correlator's share of the workers' CPU", share, at_most=0.25)


RUNS: dict[str, Callable[[Runs], Iterator[Figure]]] = {
    name.replace("_", "-"): run for name, run in vars(Runs).items() if not name.startswith("_")
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"any of {', '.join(RUNS)} (default: all)")
    parser.add_argument("--minutes", type=int, default=20, help="measured in a run on input time (default 20)")
    parser.add_argument("--seconds", type=int, default=300, help="measured in a run on the wall clock (default 300)")
    parser.add_argument("--interfaces", type=int, help="in place of each run's own size; at least 12,000")
    args = parser.parse_args()
    if set(args.runs) - RUNS.keys() or args.minutes < 3 or args.seconds < SHORTEST_SECONDS:
        parser.error(f"the runs are {', '.join(RUNS)}; --minutes is at least 3, and --seconds {SHORTEST_SECONDS}")
    # Each simulated device listens by itself.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    failed = False
    with ExitStack() as cleanup:
        runs = Runs(cleanup, args)
        for name in args.runs or RUNS:
            try:
                for figure in RUNS[name](runs):
                    print(figure._replace(what=f"{name}: {figure.what}"), flush=True)
                    failed |= figure.missed
            except Exception:
                # The other runs still have figures to give.
                print(f"{name}: the run FAILED\n{traceback.format_exc()}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
