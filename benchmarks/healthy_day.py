"""A large healthy fabric full of harmless events, through the real analysis. Exits 1 if anybody is paged."""

import argparse
import sys
import time

from benchmarks.direct import direct_batches
from benchmarks.pages import describe, pages
from grayline.local.analysis import Analysis
from grayline.model.incidents import Incident
from grayline.model.tuning import Tuning
from grayline.simulator import RESTLESS, Naming, Shape, Simulation

_HOUR_MS = 3_600_000
_STEP_MS = 10_000
_POLL_MS = 30_000
_PROGRESS_MS = 600_000
_HOSTS_PER_UNIT = 32


def fabric_of(hosts: int) -> Shape:
    """Rounded up to whole units, with as many uplinks on a leaf as hosts."""
    size = min(_HOSTS_PER_UNIT, max(hosts // 2, 2))
    return Shape(
        units=-(-hosts // size),
        hosts_per_unit=size,
        rails=4,
        spines=4,
        uplinks=-(-size // 4),
        gpus_per_host=8,
        unused_ports=2,
        management_port=True,
        naming=Naming(host="node{number:03d}"),
    )


def run(simulation: Simulation, duration_ms: int) -> list[Incident]:
    """Prints each page as it comes, and returns them all."""
    tuning, start, began = Tuning(), simulation.now, time.process_time()
    analysis = Analysis(tuning)
    paged: dict[str, Incident] = {}
    jobs: set[int] = set()
    samples, analysing, progress_due = 0, 0.0, start + _PROGRESS_MS

    def account() -> str:
        generating = time.process_time() - began - analysing
        return (
            f"{samples:,} samples, {len(jobs)} jobs, {len(analysis.incidents())} incidents, {len(paged)} pages; "
            f"CPU: {generating:.0f} s generating, {analysing:.0f} s analysing"
        )

    for partition, batch in direct_batches(simulation, duration_ms, poll_ms=_POLL_MS, tuning=tuning):
        samples += sum(len(poll.layout) for poll in batch.polls)
        jobs.update(job.id for job in simulation.scheduler.running)
        before = time.process_time()
        analysis.feed([(partition, batch)])
        analysing += time.process_time() - before
        for incident in pages(analysis.incidents()):
            if incident.id not in paged:
                paged[incident.id] = incident
                print(f"PAGE {describe(incident)}", flush=True)
        if batch.tick >= progress_due:
            progress_due += _PROGRESS_MS
            print(f"{(batch.tick - start) / _HOUR_MS:5.2f} h: {account()}", file=sys.stderr, flush=True)
    print(f"{'FAILED' if paged else 'Passed'} after {duration_ms / _HOUR_MS:g} h: {account()}")
    return list(paged.values())


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.healthy_day", description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="simulated hours (default 24)")
    parser.add_argument("--hosts", type=int, default=512, help="rounded up to whole units (default 512)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(arguments)
    if not 0 < args.hours < 10_000 or args.hosts < 4 or args.seed < 0:
        parser.error("--hours must be between 0 and 10000, --hosts at least 4 and --seed not negative")
    simulation = Simulation(fabric_of(args.hosts), seed=args.seed, harmless=RESTLESS, step_ms=_STEP_MS)
    fabric = simulation.fabric
    print(
        f"Synthetic: {len(fabric.hosts)} hosts, {len(fabric.switches)} switches, {len(fabric.ports)} ports, "
        f"polled every {_POLL_MS // 1000} s, seed {args.seed}.\n"
        "Direct path: counters are packed from the simulator's arrays, not rendered and decoded.",
        flush=True,
    )
    return 1 if run(simulation, int(args.hours * _HOUR_MS)) else 0


if __name__ == "__main__":
    sys.exit(main())
