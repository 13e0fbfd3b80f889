"""`grayline restore FILE`."""

import argparse
import asyncio
from pathlib import Path

from grayline.care.restore import restore
from grayline.cli.terminal import warn
from grayline.model.units import counted
from grayline.runtime.settings import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="what `grayline backup` wrote")
    parser.add_argument("--config", type=Path, metavar="FILE", help="the settings file (default: $GRAYLINE_CONFIG)")


def run(args: argparse.Namespace) -> int:
    restored = asyncio.run(restore(load_settings(args.config), args.file))
    rows = counted(sum(table.rows for table in restored.manifest.tables), "row")
    print(f"Restored {rows} as of {restored.manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
    if (since := restored.since) is None:
        warn("the topics are new, so all that came after the backup is lost; look for ports and nodes changed since")
    else:
        taken = counted(since.incidents, "incident"), counted(since.changes, "change")
        print(f"From Kafka since then: {', '.join(taken)}, {counted(since.audit_records, 'audit record')}.")
        for change_id in since.in_flight:
            warn(f"{change_id} was being pushed or verified; check its device by hand")
    warn("silences and API tokens are as they were then: revoke again any token that was revoked since")
    return 0
