"""`--prometheus URL --from T --to T`: the past as a Prometheus holds it, for commands that read captures."""

import argparse
import asyncio
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

from grayline.cli import terminal
from grayline.collector.recording import Recorder, recording
from grayline.model.clock import MINUTE, SECOND, to_datetime, to_millis
from grayline.model.errors import InputError
from grayline.runtime.settings import Settings
from grayline.runtime.settings.collector import PrometheusServer

_UNITS = {"s": SECOND, "m": MINUTE, "h": 60 * MINUTE, "d": 24 * 60 * MINUTE, "w": 7 * 24 * 60 * MINUTE}
_LONGEST_DAYS = 31
_REPORT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("from a Prometheus")
    group.add_argument("--prometheus", metavar="URL", help="credentials come from its entry in the settings, if any")
    group.add_argument("--from", dest="since", metavar="T", help="2026-03-02T10:00Z, or a time ago: 90m, 6h, 7d")
    group.add_argument("--to", dest="until", metavar="T", help="likewise (default: now)")


@contextmanager
def captures(args: argparse.Namespace, settings: Settings) -> Iterator[list[Path]]:
    """The command's paths, and a temporary capture of what the Prometheus holds."""
    if not wanted(args):
        if not args.paths:
            raise InputError("give a PATH, or --prometheus URL --from T")
        yield args.paths
        return
    for path in args.paths:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
    with tempfile.TemporaryDirectory(prefix="grayline-") as folder:
        path = Path(folder, "prometheus.jsonl.gz")
        with recording(path) as recorder:
            download(args, settings, recorder)
        yield [*args.paths, path]


def wanted(args: argparse.Namespace) -> bool:
    if args.prometheus is None and (args.since or args.until):
        raise InputError("--from and --to go with --prometheus")
    return args.prometheus is not None


def download(args: argparse.Namespace, settings: Settings, recorder: Recorder) -> None:
    # Not at the top: reading a plain capture should not wait for an HTTP client to load.
    from grayline.collector.live.prometheus import history
    from grayline.protocols.http import open_session

    if not args.since:
        raise InputError("--prometheus needs --from")
    now = to_millis(datetime.now(UTC))
    start, end = parse_time("--from", args.since, now), parse_time("--to", args.until or "now", now)
    if not 0 < end - start <= _LONGEST_DAYS * _UNITS["d"]:
        raise InputError(f"--to must be later than --from, by at most {_LONGEST_DAYS} days")
    server = _server(args.prometheus, settings)

    async def copy() -> None:
        reported_at = monotonic()
        async with open_session() as session:
            async for time, target, page in history(session, server, start, end, terminal.warn):
                recorder.write(time, "prometheus", target, page)
                if recorder.failure:
                    return
                if monotonic() - reported_at > _REPORT_SECONDS:
                    reported_at = monotonic()
                    terminal.warn(f"read up to {_shown(time)}")

    terminal.warn(f"reading {_shown(start)} to {_shown(end)} from {server.url}")
    asyncio.run(copy())


def parse_time(flag: str, text: str, now: int) -> int:
    """A time without a zone is UTC, as in a capture."""
    text = text.strip()
    if ago := re.fullmatch(r"now|(?:now-)?([0-9]{1,6})([smhdw])", text.lower()):
        time = now - (int(ago[1]) * _UNITS[ago[2]] if ago[1] else 0)
    elif re.fullmatch(r"[0-9]{10}|[0-9]{13}", text):
        time = int(text.ljust(13, "0"))
    else:
        try:
            moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        except ValueError:
            raise InputError(f"{flag} {text!r}: write 2026-03-02T10:00Z, or a time ago such as 6h") from None
        time = to_millis(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    if time <= 0:
        raise InputError(f"{flag} {text!r} is before 1970")
    return time


def _server(url: str, settings: Settings) -> PrometheusServer:
    for server in settings.collector.prometheus_servers:
        if server.url.rstrip("/") == url.rstrip("/"):
            return server
    try:
        return PrometheusServer(url=url)
    except ValueError as error:
        raise InputError(f"--prometheus: {error}") from None


def _shown(time: int) -> str:
    return f"{to_datetime(time):%Y-%m-%dT%H:%M:%SZ}"
