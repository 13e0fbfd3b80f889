"""`grayline analyze`: the real pipeline in one process."""

import argparse
from pathlib import Path

from grayline.cli import history, incident_view, terminal
from grayline.cli.saved_input import add_input_arguments, prepared_settings
from grayline.collector.captures.bundles import Bundle
from grayline.local.analysis import Analysis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a capture, saved output, or a folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object with every incident")
    add_input_arguments(parser)
    history.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = prepared_settings(args)
    tuning = settings.detection
    analysis = Analysis(tuning, routing=settings.dedup.routing)
    with history.captures(args, settings) as paths:
        analysis.feed(Bundle(paths, terminal.warn, args.target).batches(tuning))
    (incident_view.print_json if args.json else incident_view.print_report)(analysis.incidents())
    return 0
