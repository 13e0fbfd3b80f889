"""`grayline incidents list` and `grayline incidents show ID`."""

import argparse
import asyncio

from grayline.cli import incident_view, terminal
from grayline.cli.connection import add_config_argument, client_settings
from grayline.model.errors import InputError
from grayline.protocols.dedup import DedupClient, open_dedup
from grayline.runtime.settings import required

DEFAULT_LIMIT = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="list incidents, oldest first")
    listing.add_argument("--live", action="store_true", help="leave out resolved and merged incidents")
    listing.add_argument(
        "--limit", type=int, default=DEFAULT_LIMIT, metavar="N", help="only the N newest (default: %(default)s)"
    )
    listing.set_defaults(action=_list)
    showing = actions.add_parser("show", help="show one incident with its evidence")
    showing.add_argument("id", metavar="ID", help="an incident's id, or the start of it")
    showing.set_defaults(action=_show)
    for action in (listing, showing):
        action.add_argument("--json", action="store_true", help="print JSON, for programs")
        add_config_argument(action)


def run(args: argparse.Namespace) -> int:
    settings = client_settings(args.config)
    token = required(settings.dedup.read_token, "dedup.read_token")

    async def act() -> None:
        async with open_dedup(settings.rpc, token) as dedup:
            await args.action(dedup, args)

    asyncio.run(act())
    return 0


async def _list(dedup: DedupClient, args: argparse.Namespace) -> None:
    if args.limit < 1:
        raise InputError("--limit must be at least 1")
    found = await dedup.incidents(live_only=args.live, limit=args.limit + 1)
    shown = found[: args.limit][::-1]
    if args.json:
        incident_view.print_json(shown)
    else:
        incident_view.print_table(shown)
    if len(found) > args.limit:
        terminal.warn(f"only the {args.limit} newest incidents are shown; raise --limit for more")


async def _show(dedup: DedupClient, args: argparse.Namespace) -> None:
    incident = await dedup.incident(args.id)
    if args.json:
        terminal.print_json(incident)
    else:
        incident_view.print_details(incident)
