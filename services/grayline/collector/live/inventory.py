"""Publishes the inventory file, and follows its edits."""

import asyncio
from pathlib import Path

from grayline.collector.live.intake import Intake
from grayline.collector.live.trouble import Trouble
from grayline.collector.sources.inventory import read_inventory
from grayline.model.errors import InputError

INVENTORY_TARGET = "inventory"
_REREAD_SECONDS = 60
_MAX_ERRORS = 10


def checked_inventory(path: Path) -> bytes:
    """The file's content, if all of it is usable."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the inventory {path}: {error.strerror}") from None
    if errors := read_inventory(content)[1]:
        raise InputError("\n".join(f"{path}:{error.line}: {error.cause}" for error in errors[:_MAX_ERRORS]))
    return content


async def follow_inventory(path: Path, content: bytes, intake: Intake) -> None:
    """A bad edit leaves the last good content in force."""
    trouble = Trouble("the inventory")
    while True:
        intake.receive("inventory", INVENTORY_TARGET, content, trouble)
        await asyncio.sleep(_REREAD_SECONDS)
        try:
            content = await asyncio.to_thread(checked_inventory, path)
        except InputError as error:
            trouble.failed(str(error))
        else:
            trouble.recovered()
