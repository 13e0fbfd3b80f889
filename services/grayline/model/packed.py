"""Marks a field of an internal record that travels as MessagePack in Avro bytes: ten times cheaper for many items."""

import msgspec
from msgspec import inspect

PACKED = msgspec.Meta(extra={"packed": True})


def is_packed(shape: inspect.Type) -> bool:
    return isinstance(shape, inspect.Metadata) and "packed" in (shape.extra or {})
