"""SubscribeResponse, read through wire-compatible messages that leave paths and values as bytes.

Paths repeat from sample to sample, so their bytes are cache keys and are parsed once.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from grayline.collector.sources.base import DecodeError, parse_json
from grayline.model.errors import InputError
from grayline.protocols.gnmi import gnmi_pb2, parse_path

# A name without its YANG module, and its keys.
Element = tuple[str, tuple[tuple[str, str], ...]]
Elements = tuple[Element, ...]

# The first byte of a serialized TypedValue that holds a `uint_val`.
UINT_TAG = 0x18


class Moment(msgspec.Struct, gc=False):
    """The reading of one notification."""

    # When it was received, and the device's own time or 0.
    time: int
    stamp: int
    # Why parts of it were passed over.
    causes: list[str]


_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"bytes": _Field.TYPE_BYTES, "int64": _Field.TYPE_INT64, "uint64": _Field.TYPE_UINT64}
_MESSAGES = {
    # `update` is singular here, so protobuf merges all updates into one list of paths and one of values.
    "Columns": [("path", 1, "bytes*"), ("val", 3, "bytes*")],
    "Notification": [
        ("timestamp", 1, "int64"),
        ("prefix", 2, "bytes"),
        ("update", 4, "Columns"),
        ("delete", 5, "bytes*"),
    ],
    "Response": [("update", 1, "Notification"), ("sync_response", 3, "int64"), ("error", 4, "bytes")],
    # Reads many TypedValues laid end to end.
    "Integers": [("uint_val", 3, "uint64*")],
}


def _message_classes(*names: str) -> list[Any]:
    file = descriptor_pb2.FileDescriptorProto(name="wire.proto", package="wire", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind in fields:
            label = _Field.LABEL_REPEATED if kind.endswith("*") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            field.type = _SCALARS.get(kind.rstrip("*"), _Field.TYPE_MESSAGE)
            if field.type == _Field.TYPE_MESSAGE:
                field.type_name = f".wire.{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(f"wire.{name}")) for name in names]


Response, _Integers = _message_classes("Response", "Integers")


def integers(values: Sequence[bytes]) -> list[int]:
    """The `uint_val`s among serialized TypedValues, in order."""
    found: list[int] = _Integers.FromString(b"".join(values)).uint_val[:]
    return found


def aligned_updates(payload: bytes) -> tuple[list[bytes], list[bytes]]:
    """Paths and values the slow way, for a notification in which some update lacks one of them."""
    updates = gnmi_pb2.SubscribeResponse.FromString(payload).update.update
    for update in updates:
        # Before gNMI 0.4 a value was JSON in a field of its own.
        if update.value.value and update.value.type in (gnmi_pb2.JSON, gnmi_pb2.JSON_IETF):
            update.val.json_val = update.value.value
    updates = [update for update in updates if update.val.WhichOneof("value")]
    return [update.path.SerializeToString() for update in updates], [
        update.val.SerializeToString() for update in updates
    ]


def local_name(name: str) -> str:
    return name.rpartition(":")[2]


def lies_under(path: Elements, above: Elements) -> bool:
    """Whether `path` is `above` or below it. A key that `above` leaves out, or gives as `*`, stands for any."""
    return len(path) >= len(above) and all(
        local_name(name) == local_name(own_name) and all(value == "*" or (key, value) in own for key, value in keys)
        for (name, keys), (own_name, own) in zip(above, path, strict=False)
    )


@lru_cache(maxsize=1 << 16)
def read_path(raw: bytes) -> tuple[str, str, Elements]:
    """Target, origin and elements, with names as sent."""
    path = gnmi_pb2.Path.FromString(raw)
    try:
        # Before gNMI 0.4 the elements were text.
        elements = path.elem or parse_path("/".join(path.element)).elem
    except InputError as error:
        raise DecodeError(str(error)) from None
    return path.target, path.origin, tuple((element.name, tuple(sorted(element.key.items()))) for element in elements)


def read_value(raw: bytes) -> object:
    """A TypedValue as a number, text, or decoded JSON; None for what holds none of these."""
    return _read_short_value(raw) if len(raw) < 48 else _read_value(raw)


def json_text(raw: bytes) -> bytes:
    """The JSON in a TypedValue, not yet parsed; empty if it holds none."""
    value = gnmi_pb2.TypedValue.FromString(raw)
    text: bytes = value.json_ietf_val or value.json_val
    return text


def _read_value(raw: bytes) -> object:
    value = gnmi_pb2.TypedValue.FromString(raw)
    kind = value.WhichOneof("value")
    if kind in ("json_val", "json_ietf_val"):
        return parse_json(getattr(value, kind))
    if kind == "decimal_val":
        return value.decimal_val.digits / 10 ** min(value.decimal_val.precision, 300)
    if kind == "leaflist_val":
        return [_read_value(element.SerializeToString()) for element in value.leaflist_val.element]
    if kind == "bytes_val":
        return value.bytes_val.decode(errors="replace")
    if kind in (None, "any_val", "proto_bytes"):
        return None
    return getattr(value, kind)


_read_short_value = lru_cache(maxsize=4096)(_read_value)


def stamp_millis(timestamp: int) -> int:
    """The specification says nanoseconds, but devices send seconds, milliseconds and microseconds too."""
    if timestamp >= 10**17:
        return timestamp // 1_000_000
    if timestamp >= 10**14:
        return timestamp // 1000
    if timestamp >= 10**11:
        return timestamp
    return timestamp * 1000 if timestamp >= 10**8 else 0
