"""`grayline baselines`: the baselines of a known-good run, for `detection.baselines_file`."""

import argparse
from pathlib import Path

from grayline.cli import history, terminal
from grayline.collector.captures import capture_batches
from grayline.local.analysis import Analysis
from grayline.model.errors import InputError
from grayline.model.kinds import Severity
from grayline.model.tuning import Tuning
from grayline.processor.baselines_file import BaselinesFile
from grayline.runtime.settings import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a capture of a healthy fabric under load")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings with the credentials for --prometheus")
    history.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    tuning = Tuning()
    analysis = Analysis(tuning)
    with history.captures(args, load_settings(args.config)) as paths:
        analysis.feed(capture_batches(paths, tuning=tuning, report=terminal.warn))
    for incident in analysis.incidents():
        if incident.severity is not Severity.INFO:
            terminal.warn(f"this run is not wholly healthy: {incident.summary}")
    baselines = analysis.detectors[0].baselines()
    if not baselines:
        raise InputError(f"{args.prometheus or args.paths[0]}: too few polls to learn a baseline from")
    terminal.print_json(BaselinesFile(baselines))
    return 0
