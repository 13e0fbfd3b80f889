"""The stored form of a pure core's state: MessagePack of named fields, so later releases can add to it."""

from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np

State = TypeVar("State")


def _pack_array(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    raise NotImplementedError(f"cannot store a {type(value).__name__}")


def _unpack_array(kind: type, value: Any) -> object:
    if (get_origin(kind) or kind) is np.ndarray:
        dtype, shape, data = value
        return np.frombuffer(data, dtype).reshape(shape).copy()
    raise NotImplementedError(f"cannot restore a {kind}")


def save(state: object) -> bytes:
    return msgspec.msgpack.encode(state, enc_hook=_pack_array)


def load(snapshot: bytes, kind: type[State]) -> State:
    return msgspec.msgpack.decode(snapshot, type=kind, dec_hook=_unpack_array)
