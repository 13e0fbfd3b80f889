"""`grayline analyze`: the real pipeline in one process."""

import argparse
from pathlib import Path

from grayline.cli import history, incident_view, terminal
from grayline.collector.captures import capture_batches
from grayline.local.analysis import Analysis
from grayline.runtime.settings import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a capture: JSON Lines, plain, .gz or .xz")
    parser.add_argument("--json", action="store_true", help="print one JSON object with every incident")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings for detection, shadow mode and teams")
    history.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    tuning = settings.detection
    analysis = Analysis(tuning, routing=settings.dedup.routing)
    with history.captures(args, settings) as paths:
        analysis.feed(capture_batches(paths, tuning=tuning, report=terminal.warn))
    (incident_view.print_json if args.json else incident_view.print_report)(analysis.incidents())
    return 0
