"""Seeded faults on random fabrics, through captures, the real decoders and the real analysis."""

import argparse
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.judging import Outcome, judge
from benchmarks.pages import describe, pages
from benchmarks.trials import HEALTHY, PAIR, ROTA, kind_of, plan
from grayline.collector.captures import capture_batches
from grayline.local.analysis import Analysis
from grayline.model.tuning import Tuning
from grayline.simulator import KINDS, Shape, write_capture


class FaultResult(msgspec.Struct):
    kind: str
    variant: str
    strength: float
    standing: bool
    outcome: Outcome
    delay_s: float | None
    page: str | None


class Result(msgspec.Struct):
    seed: int
    kind: str
    fabric: str
    faults: list[FaultResult]
    extra_pages: list[str]


def run_trial(seed: int, kind: str, save: Path | None = None, verbose: bool = False) -> Result:
    trial, tuning = plan(seed, kind), Tuning()
    simulation, start, analysis = trial.simulation, trial.simulation.now, Analysis(tuning)
    with tempfile.TemporaryDirectory(prefix="grayline-trial-") as folder:
        path = save or Path(folder) / "trial.jsonl"
        truth = write_capture(path, simulation, trial.duration_ms, poll_ms=trial.poll_ms, inventory=trial.inventory)
        analysis.feed(capture_batches([path], tuning=tuning, report=_note))
    if verbose:
        _note(f"{simulation.fabric.shape}\npolls every {trial.poll_ms} ms, inventory: {trial.inventory}")
        _note(f"truth: {msgspec.json.encode(truth).decode()}")
        for incident in analysis.incidents():
            _note(f"{describe(incident)} ({incident.status})\n  {incident.summary}")
            for evidence in incident.evidence:
                _note(f"    {msgspec.json.encode(evidence).decode()}")
    verdicts, extra = judge(simulation.faults, pages(analysis.incidents()), start)
    faults = [
        FaultResult(
            kind=verdict.fault.kind,
            variant=verdict.fault.variant,
            strength=verdict.fault.strength,
            standing=verdict.fault.start < start,
            outcome=verdict.outcome,
            delay_s=verdict.delay_s,
            page=describe(verdict.page) if verdict.page else None,
        )
        for verdict in verdicts
    ]
    return Result(seed, kind, _in_brief(simulation.fabric.shape), faults, [describe(page) for page in extra])


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _in_brief(shape: Shape) -> str:
    network = "infiniband" if shape.infiniband else shape.platform
    return f"{shape.units * shape.hosts_per_unit} hosts, {shape.rails} rails, {network}, {shape.nic}, {shape.gpu}"


def summarise(results: list[Result]) -> dict[str, dict[str, Any]]:
    """By kind. A pair's faults count under their own kinds, and its extra pages under `pair`."""
    rows = {}
    for kind in (*KINDS, PAIR, HEALTHY, "all"):
        faults = [fault for result in results for fault in result.faults if kind in (fault.kind, "all")]
        runs = [result for result in results if kind in (result.kind, "all")]
        outcomes = Counter(fault.outcome for fault in faults)
        delays = [fault.delay_s for fault in faults if fault.outcome == Outcome.FOUND and fault.delay_s is not None]
        if faults or runs:
            rows[kind] = {
                "runs": len(runs),
                "faults": len(faults),
                **{outcome.value: outcomes[outcome] for outcome in Outcome},
                "extra_pages": sum(len(result.extra_pages) for result in runs),
                "median_delay_s": statistics.median(delays) if delays else None,
            }
    return rows


def _table(rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"{'synthetic':22}" + "  ".join(rows["all"])
    for kind, row in rows.items():
        cells = (("-" if value is None else f"{value:g}").rjust(len(name)) for name, value in row.items())
        yield f"{kind:22}" + "  ".join(cells)


def _shortfalls(result: Result) -> Iterator[str]:
    replay = f"--kind {result.kind} --replay {result.seed}"
    for fault in result.faults:
        if fault.outcome != Outcome.FOUND:
            what = f"{fault.kind}/{fault.variant} x{fault.strength}{', standing' * fault.standing}"
            yield f"{replay}: {fault.outcome} {what} ({result.fabric}){f': {fault.page}' if fault.page else ''}"
    for page in result.extra_pages:
        yield f"{replay}: extra page {page}"


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection", description=__doc__)
    parser.add_argument("--runs", type=int, help=f"default: {len(ROTA)}, which plays every kind; 5 with --kind")
    parser.add_argument("--seed", type=int, default=0, help="of the first run; each later run takes the next")
    parser.add_argument("--kind", choices=(*KINDS, PAIR, HEALTHY), metavar="K", help="a kind, pair or healthy")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--replay", type=int, metavar="SEED", help="one run, with its truth and every incident")
    parser.add_argument("--save", type=Path, metavar="FILE", help="with --replay, keep the capture and its truth")
    args = parser.parse_args(arguments)
    if args.replay is not None:
        args.seed, args.runs = args.replay, 1
    elif args.save:
        parser.error("--save needs --replay")
    elif args.runs is None:
        args.runs = 5 if args.kind else len(ROTA)
    if args.runs < 1 or args.workers < 1 or args.seed < 0:
        parser.error("--runs and --workers must be positive, and a seed not negative")
    if args.save and not args.save.parent.is_dir():
        parser.error(f"there is no folder {args.save.parent}")
    return args


def _results(args: argparse.Namespace) -> Iterator[Result]:
    seeds = range(args.seed, args.seed + args.runs)
    kinds = [args.kind or kind_of(seed) for seed in seeds]
    if args.replay is not None:
        yield run_trial(seeds[0], kinds[0], args.save, verbose=True)
    elif args.workers == 1:
        yield from map(run_trial, seeds, kinds)
    else:
        with ProcessPoolExecutor(args.workers) as pool:
            yield from pool.map(run_trial, seeds, kinds)


def main(arguments: list[str] | None = None) -> int:
    args, results = _parse(arguments), []
    for result in _results(args):
        results.append(result)
        outcomes = ", ".join(fault.outcome for fault in result.faults) or "no fault"
        _note(f"[{len(results)}/{args.runs}] {result.kind} {result.seed}: {outcomes}, {len(result.extra_pages)} extra")
    rows = summarise(results)
    if args.json:
        print(msgspec.json.encode({"synthetic": True, "kinds": rows, "runs": results}).decode())
    else:
        print(*_table(rows), "", *(line for result in results for line in _shortfalls(result)), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
