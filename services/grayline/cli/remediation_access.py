"""Reading from remediation, for the commands that do."""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from grayline.cli.connection import add_config_argument
from grayline.cli.terminal import plain
from grayline.model.errors import GraylineError
from grayline.protocols.remediation import RemediationClient, open_remediation
from grayline.runtime.settings import Settings, required

T = TypeVar("T")
Handler = Callable[[argparse.Namespace], int]


class Subcommands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        self, name: str, summary: str, handler: Handler, *, live: bool = True, signed: bool = False
    ) -> argparse.ArgumentParser:
        added = self._commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(handler=handler)
        added.add_argument("--json", action="store_true", help="write JSON, for programs")
        if live:
            add_config_argument(added)
        if signed:
            added.add_argument("--as", dest="person", metavar="NAME", help="whose secret in chatops.people signs")
            added.add_argument("--note", default="", metavar="TEXT", help="why, for the audit trail")
        return added


def run_handler(args: argparse.Namespace) -> int:
    try:
        return int(args.handler(args))
    except GraylineError as error:
        # A refusal can quote a device or another person.
        raise type(error)(plain(error)) from None


def read(settings: Settings, call: Callable[[RemediationClient], Awaitable[T]]) -> T:
    async def connected() -> T:
        token = required(settings.remediation.read_token, "remediation.read_token")
        async with open_remediation(settings.rpc, token) as client:
            return await call(client)

    return asyncio.run(connected())
