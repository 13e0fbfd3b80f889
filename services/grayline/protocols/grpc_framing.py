"""Cuts the bytes of an HTTP/2 connection into frames, and those of a gRPC stream into messages."""

import struct
from typing import NamedTuple

MAX_MESSAGE_BYTES = 64 << 20
# HTTP/2's default, which is all that we allow a server.
_MAX_FRAME_BYTES = 16_384
# Length and type in one word, flags, stream.
_FRAME = struct.Struct(">IBI")
_MESSAGE = struct.Struct(">BI")
# Types and flags of frames (RFC 9113, section 6).
_DATA, _WINDOW_UPDATE = 0, 8
_END_STREAM, _PADDED = 1, 8


class Data(NamedTuple):
    """What neighbouring DATA frames of one stream hold."""

    stream: int
    pieces: list[memoryview]
    # The bytes of padding, which count against flow control too.
    padding: int = 0


class FrameSorter:
    """Takes the data out of the frames: some servers send a frame for each message, and h2 is slow by frame."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, received: bytes | bytearray) -> list[Data | bytes]:
        """The data and the other whole frames so far, in order. It keeps `received`. Raises ValueError."""
        buffer, start = memoryview(self._pending + received if self._pending else received), 0
        found: list[Data | bytes] = []
        open_stream, pieces = -1, list[memoryview]()
        while (body := start + _FRAME.size) <= len(buffer):
            word, flags, stream = _FRAME.unpack_from(buffer, start)
            if (length := word >> 8) > _MAX_FRAME_BYTES:
                raise ValueError(f"a frame of {length} bytes")
            if (end := body + length) > len(buffer):
                break
            if word & 0xFF != _DATA or not stream:
                found.append(bytes(buffer[start:end]))
                open_stream = -1
            elif flags:
                found += _flagged_data(stream, flags, buffer[body:end])
                open_stream = -1
            elif stream == open_stream:
                pieces.append(buffer[body:end])
            else:
                open_stream, pieces = stream, [buffer[body:end]]
                found.append(Data(stream, pieces))
            start = end
        self._pending = bytes(buffer[start:])
        return found


def _flagged_data(stream: int, flags: int, body: memoryview) -> list[Data | bytes]:
    """The end of a stream stays a frame, with no data."""
    content = body
    if flags & _PADDED:
        if not body or body[0] >= len(body):
            raise ValueError("a frame has more padding than bytes")
        content = body[1 : len(body) - body[0]]
    data = Data(stream, [content], len(body) - len(content))
    return [data, _FRAME.pack(_DATA, _END_STREAM, stream)] if flags & _END_STREAM else [data]


def window_update(stream: int, size: int) -> bytes:
    """The frame that lets the server send `size` more bytes on a stream, or with stream 0 on the connection."""
    return _FRAME.pack(4 << 8 | _WINDOW_UPDATE, 0, stream) + size.to_bytes(4)


class MessageSplitter:
    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        # How many more bytes it takes before there can be a message.
        self._missing = _MESSAGE.size

    def feed(self, data: bytes) -> list[bytes]:
        """Raises ValueError."""
        self._pieces.append(data)
        self._missing -= len(data)
        if self._missing > 0:
            return []
        buffer, start, messages = b"".join(self._pieces), 0, []
        while (end := start + _MESSAGE.size) <= len(buffer):
            compressed, length = _MESSAGE.unpack_from(buffer, start)
            if compressed:
                raise ValueError("a message is compressed, which was not asked for")
            if length > MAX_MESSAGE_BYTES:
                raise ValueError(f"a message of {length} bytes is larger than {MAX_MESSAGE_BYTES}")
            if (end := end + length) > len(buffer):
                break
            messages.append(buffer[end - length : end])
            start = end
        self._pieces, self._missing = [buffer[start:]] if start < len(buffer) else [], end - len(buffer)
        return messages
