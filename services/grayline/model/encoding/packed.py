"""Fields of internal records that travel as compressed MessagePack in Avro bytes: ten times cheaper for many items.

Compressing here, and not in the Kafka client, leaves a quarter of the bytes for every later step to copy.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import cramjam
import msgspec
from msgspec import inspect

Item = TypeVar("Item")
# LZ4 shrinks nothing further than this, so a block that claims more is damaged.
_BEST_RATIO = 255
_LIST_HEADER_BYTES = 5


class Form(NamedTuple):
    """What a field travels as, where that is not its own type."""

    shape: Any
    of: Callable[[Any], Any]
    restore: Callable[[Any], Any]


def packed_as(form: Form | None) -> msgspec.Meta:
    return msgspec.Meta(extra={"packed": form})


PACKED = packed_as(None)


class Packer:
    def __init__(self, hint: Any, form: Form | None, key: str = "") -> None:
        """`key` is the field's name in the schema."""
        self.key = key
        self._form = form or Form(hint, _unchanged, _unchanged)
        self._decoder = msgspec.msgpack.Decoder(self._form.shape)

    def pack(self, value: Any) -> bytes:
        return _packed(self._form.of(value))

    def unpack(self, block: bytes) -> Any:
        if (size := int.from_bytes(block[:4], "little")) > _BEST_RATIO * len(block):
            raise ValueError(f"{len(block)} bytes claim to unpack to {size}")
        return self._form.restore(self._decoder.decode(cramjam.lz4.decompress_block(block)))


def _packed(value: object) -> bytes:
    return bytes(cramjam.lz4.compress_block(msgspec.msgpack.encode(value)))


def packs_within(limit: int, value: object) -> bool:
    return len(_packed(value)) <= limit


def _unchanged(value: Item) -> Item:
    return value


def packers_of(record_type: type) -> dict[str, Packer]:
    """By the name of each packed field."""
    return {
        field.name: Packer(field.type, mark.extra["packed"], field.encode_name)
        for field in msgspec.structs.fields(record_type)
        for mark in getattr(field.type, "__metadata__", ())
        if isinstance(mark, msgspec.Meta) and mark.extra and "packed" in mark.extra
    }


def is_packed(shape: inspect.Type) -> bool:
    return isinstance(shape, inspect.Metadata) and "packed" in (shape.extra or {})


def runs_within(limit: int, items: list[Item]) -> list[list[Item]]:
    """Cuts a list into runs that each pack into `limit` bytes, or are a single item."""
    runs: list[list[Item]] = []
    room = 0
    for item, size in zip(items, map(len, map(msgspec.msgpack.Encoder().encode, items)), strict=True):
        if size > room:
            runs.append([])
            room = limit - _LIST_HEADER_BYTES
        runs[-1].append(item)
        room -= size
    return runs
