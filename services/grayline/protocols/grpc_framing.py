"""Cuts the bytes of an HTTP/2 connection into frames, and those of a gRPC stream into messages."""

import struct

MAX_MESSAGE_BYTES = 64 << 20
# HTTP/2's default, which is all that we allow a server.
_MAX_FRAME_BYTES = 16_384
# Length and type in one word, flags, stream.
_FRAME = struct.Struct(">IBI")
_MESSAGE = struct.Struct(">BI")


class DataJoiner:
    """Joins neighbouring DATA frames of one stream: some servers send one for each message, and h2 is slow by frame."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> bytes:
        """The whole frames so far. Raises ValueError."""
        buffer, start = self._pending + data, 0
        frames: list[bytes] = []
        # The frame that is being added to: where its header is in `frames`, its stream and its length.
        header, open_stream, joined = 0, -1, 0
        while len(buffer) - start >= _FRAME.size:
            word, flags, stream = _FRAME.unpack_from(buffer, start)
            length, plain_data = word >> 8, not (word & 0xFF or flags)
            if length > _MAX_FRAME_BYTES:
                raise ValueError(f"a frame of {length} bytes")
            body, end = start + _FRAME.size, start + _FRAME.size + length
            if end > len(buffer):
                break
            if plain_data and stream == open_stream and joined + length <= _MAX_FRAME_BYTES:
                joined += length
                frames[header] = _FRAME.pack(joined << 8, 0, stream)
            else:
                header, open_stream, joined = len(frames), stream if plain_data else -1, length
                frames.append(buffer[start:body])
            frames.append(buffer[body:end])
            start = end
        self._pending = buffer[start:]
        return b"".join(frames)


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
        self._pieces, self._missing = [buffer[start:]], end - len(buffer)
        return messages
