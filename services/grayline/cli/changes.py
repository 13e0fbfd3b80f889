"""`grayline changes`: reads from remediation, and proposes and decides through the signed webhook."""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TypeVar

from grayline.cli.change_view import change_details, change_table, headline
from grayline.cli.connection import add_config_argument, client_settings
from grayline.cli.terminal import console, plain, print_json, warn
from grayline.model.changes import ENABLE_PORT, SHUT_PORT, Change, State
from grayline.model.errors import GraylineError, InputError
from grayline.model.names import Place
from grayline.protocols.chatops import ApprovalClient
from grayline.protocols.remediation import RemediationClient, open_remediation
from grayline.runtime.settings import Settings, required

T = TypeVar("T")
_ACTIONS = {"shut-port": SHUT_PORT, "enable-port": ENABLE_PORT}


def _place(text: str) -> Place:
    device, _, port = text.partition(":")
    if not (device and port):
        raise argparse.ArgumentTypeError(f"{text!r} is not DEVICE:PORT, such as leaf1:Ethernet8")
    return Place(device, port)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, handler: object, *, signed: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(handler=handler)
        added.add_argument("--json", action="store_true", help="write JSON, for programs")
        add_config_argument(added)
        if signed:
            added.add_argument("--as", dest="person", metavar="NAME", help="whose secret in chatops.people signs")
            added.add_argument("--note", default="", metavar="TEXT", help="why, for the audit trail")
        return added

    listing = command("list", "list changes, the newest first", _list)
    listing.add_argument("--open", action="store_true", help="leave out changes that have ended")
    listing.add_argument("--limit", type=_count, default=50, metavar="N", help="at most this many (default: 50)")
    show = command("show", "show a change with its audit trail", _show)
    approve = command("approve", "approve a change, after showing its plan", _approve, signed=True)
    approve.add_argument("--yes", action="store_true", help="do not ask for confirmation")
    reject = command("reject", "reject a change, or withdraw your own", _reject, signed=True)
    for takes_id in (show, approve, reject):
        takes_id.add_argument("id", metavar="ID", help="a change's id, or the start of one")
    propose = command("propose", "propose a change, for someone else to approve", _propose, signed=True)
    propose.add_argument("action", choices=_ACTIONS)
    propose.add_argument("place", type=_place, metavar="DEVICE:PORT")


def run(args: argparse.Namespace) -> int:
    settings = client_settings(args.config)
    try:
        return int(args.handler(args, settings))
    except GraylineError as error:
        # A refusal can quote a device or another person.
        raise type(error)(plain(error)) from None


def _read(settings: Settings, call: Callable[[RemediationClient], Awaitable[T]]) -> T:
    async def connected() -> T:
        token = required(settings.remediation.read_token, "remediation.read_token")
        async with open_remediation(settings.rpc, token) as client:
            return await call(client)

    return asyncio.run(connected())


def _list(args: argparse.Namespace, settings: Settings) -> int:
    changes = _read(settings, lambda client: client.changes(open_only=args.open, limit=args.limit + 1))
    if args.json:
        print_json({"changes": changes[: args.limit]})
    elif changes:
        console().print(change_table(changes[: args.limit], datetime.now(UTC)))
    else:
        print("No open changes." if args.open else "No changes.")
    if len(changes) > args.limit:
        warn(f"there are older changes than these {args.limit}; raise --limit to see them")
    return 0


def _show(args: argparse.Namespace, settings: Settings) -> int:
    change, trail = _read(settings, lambda client: client.change(args.id))
    if args.json:
        print_json({"change": change, "audit": trail})
    else:
        console().print(change_details(change, datetime.now(UTC), trail))
    return 0


def _confirmed(change: Change, person: str) -> bool:
    print(f"\nApprove as {person}, and {plain(change.title)}? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        print(file=sys.stderr)
        raise InputError("nobody answered; give --yes to approve without being asked")
    return answer.strip().lower() in ("y", "yes")


def _approve(args: argparse.Namespace, settings: Settings) -> int:
    client = ApprovalClient(settings.chatops, args.person)
    change, _ = _read(settings, lambda remediation: remediation.change(args.id))
    if change.state is State.AWAITING_APPROVAL:
        console(stderr=True).print(change_details(change, datetime.now(UTC)))
        if not (args.yes or _confirmed(change, client.person)):
            raise GraylineError("not approved; the change still waits")
    elif not change.approvals:
        raise GraylineError(f"change {change.id} is not awaiting approval; it is {change.state}: {change.reason}")
    else:
        warn(f"{change.approvals[0].by} has already approved this")
    return _report(args, asyncio.run(client.approve(change, args.note)))


def _reject(args: argparse.Namespace, settings: Settings) -> int:
    client = ApprovalClient(settings.chatops, args.person)
    change, _ = _read(settings, lambda remediation: remediation.change(args.id))
    return _report(args, asyncio.run(client.reject(change, args.note)))


def _report(args: argparse.Namespace, change: Change) -> int:
    if args.json:
        print_json({"change": change})
        return 0
    console().print(headline(change))
    if not change.state.ended:
        print(f"Follow it with: grayline changes show {change.id}")
    return 0


def _propose(args: argparse.Namespace, settings: Settings) -> int:
    client = ApprovalClient(settings.chatops, args.person)
    change = asyncio.run(client.propose(_ACTIONS[args.action], args.place, args.note))
    if args.json:
        print_json({"change": change})
    else:
        console().print(change_details(change, datetime.now(UTC)))
    return 1 if change.state is State.DENIED else 0
