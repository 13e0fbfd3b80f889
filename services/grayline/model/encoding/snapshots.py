"""The stored form of a pure core's state: MessagePack of named fields, so later releases can add to it.

A snapshot is a row of LZ4 blocks, each after its length. The blocks of the fields come first, then a length of
zero, and then those of the fields' arrays. So a state of gigabytes can be written out without a second copy in memory.
Release 0.1.0 wrote the fields as one block, with no zero after it.
"""

import struct
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_origin

import cramjam
import msgspec
import numpy as np
from numpy.typing import NDArray

State = TypeVar("State")
_LENGTH = struct.Struct("<I")
_PIECE_ITEMS = 1 << 19
_BLOCK_BYTES = 1 << 20
# It gives up sooner on measured values, which do not compress: a third less time for 5% more bytes.
_ACCELERATION = 16
# A dict with more items than this is encoded item by item.
_LARGE_DICT = 256
# MessagePack's "map 32", and the number of its items.
_MAP, _MAP_32 = struct.Struct(">BI"), 0xDF


def _pieces(array: NDArray[Any]) -> list[NDArray[Any]]:
    starts = range(0, array.shape[-1], _PIECE_ITEMS)
    return [line[start : start + _PIECE_ITEMS].view(np.uint8) for line in np.atleast_2d(array) for start in starts]


def frames(state: object) -> Iterator[bytes]:
    """Joined, they are the snapshot. The state must not change until the last has been taken."""
    pieces: list[NDArray[Any]] = []

    def set_aside(value: object) -> object:
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"cannot store a {type(value).__name__}")
        first = len(pieces)
        pieces.extend(_pieces(value))
        return value.dtype.str, value.shape, first

    block = bytearray()
    for part in _parts(state, msgspec.msgpack.Encoder(enc_hook=set_aside).encode):
        if len(block) >= _BLOCK_BYTES:
            yield _frame(block)
            block = bytearray()
        block += part
    yield _frame(block) + _LENGTH.pack(0)
    yield from map(_frame, pieces)


def _parts(value: object, encode: Callable[[object], bytes]) -> Iterator[bytes]:
    """Joined, they are its MessagePack."""
    if isinstance(value, msgspec.Struct) and not (value.__struct_config__.array_like or value.__struct_config__.tag):
        yield _MAP.pack(_MAP_32, len(value.__struct_fields__))
        for name, field in zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True):
            yield encode(name)
            yield from _parts(field, encode)
    elif isinstance(value, dict) and len(value) > _LARGE_DICT:
        yield _MAP.pack(_MAP_32, len(value))
        for key, item in value.items():
            yield encode(key) + encode(item)
    else:
        yield encode(value)


def _frame(content: Any) -> bytes:
    block = cramjam.lz4.compress_block(content, mode="fast", acceleration=_ACCELERATION)
    return _LENGTH.pack(len(block)) + block


def save(state: object) -> bytes:
    return b"".join(frames(state))


def load(snapshot: bytes, kind: type[State]) -> State:
    blocks, rest = [], memoryview(snapshot)
    while rest:
        end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
        blocks.append(rest[_LENGTH.size : end])
        rest = rest[end:]
    last = next((number for number, block in enumerate(blocks) if not block), 0)
    fields, arrays = blocks[: last or 1], blocks[last + 1 :]

    def restore(wanted: type, value: Any) -> object:
        if (get_origin(wanted) or wanted) is not np.ndarray:
            raise NotImplementedError(f"cannot restore a {wanted}")
        dtype, shape, first = value
        array = np.empty(shape, dtype)
        for number, piece in enumerate(_pieces(array), start=first):
            piece[:] = np.frombuffer(memoryview(cramjam.lz4.decompress_block(arrays[number])), np.uint8)
        return array

    return msgspec.msgpack.decode(b"".join(map(cramjam.lz4.decompress_block, fields)), type=kind, dec_hook=restore)
