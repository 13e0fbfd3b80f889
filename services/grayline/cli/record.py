"""`grayline record`: a capture of what collectors receive, of one incident, or of what a Prometheus holds."""

import argparse
import asyncio
import logging
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from grayline.cli import history, terminal
from grayline.cli.connection import add_config_argument, client_settings
from grayline.collector.export import export_incident
from grayline.collector.live.trouble import TargetReport
from grayline.collector.live.visit import visit
from grayline.collector.recording import Recorder, recording
from grayline.collector.site_mappings import load_site_mappings
from grayline.model.errors import GraylineError, InputError
from grayline.model.units import counted
from grayline.protocols.dedup import open_dedup
from grayline.runtime.settings import Settings, load_settings, required


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", type=Path, metavar="CAPTURE", help="a new file; .gz and .xz are compressed")
    parser.add_argument("--seconds", type=float, metavar="N", help="how long to record (default: until Ctrl-C)")
    parser.add_argument(
        "--no-listen", action="store_true", help="leave syslog and the other listeners to a collector that runs here"
    )
    parser.add_argument("--incident", metavar="ID", help="instead, export this incident's telemetry from Kafka")
    add_config_argument(parser)
    history.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if history.wanted(args) + (args.incident is not None) + (args.seconds is not None) > 1:
        raise InputError("--seconds, --incident and --prometheus exclude each other")
    if args.seconds is not None and not args.seconds > 0:
        raise InputError("--seconds must be more than 0")
    settings = load_settings(args.config) if history.wanted(args) else client_settings(args.config)
    load_site_mappings(settings.collector.mappings_dir)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    with recording(args.capture) as recorder:
        if history.wanted(args):
            history.download(args, settings, recorder)
        elif args.incident is not None:
            asyncio.run(_export(settings, args.incident, recorder))
        else:
            _warn_of(asyncio.run(_record(settings, args, recorder)))
    if not recorder.lines:
        raise GraylineError("nothing was received, so no capture was written; `grayline doctor` tells why")
    terminal.warn(f"wrote {counted(recorder.lines, 'line')} to {args.capture}")
    return 0


async def _record(settings: Settings, args: argparse.Namespace, recorder: Recorder) -> list[TargetReport]:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    deadline = time.monotonic() + (args.seconds or float("inf"))
    terminal.warn("recording; Ctrl-C ends it")
    return await visit(
        settings.collector,
        until=lambda _: stopped.is_set() or time.monotonic() >= deadline or recorder.failure is not None,
        listen=not args.no_listen,
        tap=recorder.write,
    )


def _warn_of(reports: Sequence[TargetReport]) -> None:
    if silent := [report for report in reports if report.last_heard is None]:
        names = ", ".join(f"{report.source} {report.device}".rstrip() for report in silent[:10])
        terminal.warn(f"nothing came from {counted(len(silent), 'target')}: {names}")


async def _export(settings: Settings, incident_id: str, recorder: Recorder) -> None:
    async with open_dedup(settings.rpc, required(settings.dedup.read_token, "dedup.read_token")) as dedup:
        incident = await dedup.incident(incident_id)
    devices = await export_incident(settings.kafka, incident, recorder)
    terminal.warn(f"exported {incident.kind} {incident.id} with {counted(len(devices), 'device')} around it")
