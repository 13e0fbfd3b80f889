"""Fields of internal records that travel as MessagePack in Avro bytes: ten times cheaper for many items."""

from typing import TypeVar

import msgspec
from msgspec import inspect

Item = TypeVar("Item")
PACKED = msgspec.Meta(extra={"packed": True})


def is_packed(shape: inspect.Type) -> bool:
    return isinstance(shape, inspect.Metadata) and "packed" in (shape.extra or {})


def runs_within(limit: int, items: list[Item]) -> list[list[Item]]:
    """Cuts a list into runs that each pack into `limit` bytes, or are a single item."""
    pieces = min(-(-len(msgspec.msgpack.encode(items)) // limit), len(items))
    if pieces <= 1:
        return [items] if items else []
    length = len(items) // (pieces + 1) or 1
    return [run for start in range(0, len(items), length) for run in runs_within(limit, items[start : start + length])]
