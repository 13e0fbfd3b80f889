"""gRPC calls that stream answers, on h2 and asyncio.

grpcio hands each message over through a thread and a future, which costs several times what decoding a gNMI
notification does. Here all the messages that one read of the socket brings come as one list. h2 never sees
their bytes, so the windows for receiving are kept here.
"""

import asyncio
import logging
import socket
import ssl
import struct
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from grpc import StatusCode
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes

from grayline.protocols.grpc_framing import Data, FrameSorter, MessageSplitter, window_update
from grayline.runtime.settings.section import split_address

# At its debugging level it logs every header, passwords included.
logging.getLogger("hpack").setLevel(logging.INFO)

_CONNECT_SECONDS = 20
_STREAM_WINDOW, _CONNECTION_WINDOW = 4 << 20, 64 << 20
# Gathering ends at this size, and does not start while a call is this new, as setting one up takes several exchanges.
_GATHER_BYTES = 256 << 10
_PROMPT_SECONDS = 2
# A peer that has vanished is noticed after about two minutes. gRPC servers hang up on clients that ping so often.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 120_000}
_STATUSES = {str(code.value[0]).encode(): code for code in StatusCode}
_HTTP_STATUSES = {b"401": StatusCode.UNAUTHENTICATED, b"403": StatusCode.PERMISSION_DENIED}


class CallError(Exception):
    def __init__(self, code: StatusCode, details: str) -> None:
        super().__init__(f"{code.name}: {details}")
        self.code = code


class _Call:
    def __init__(self, request: bytes) -> None:
        self.unsent = struct.pack(">BI", 0, len(request)) + request
        self.chunks: list[memoryview] = []
        self.unacknowledged = 0
        self.headers: dict[bytes, bytes] = {}
        self.outcome: CallError | None = None
        self.news = asyncio.Event()

    def end(self, code: StatusCode, details: str) -> None:
        self.outcome = self.outcome or CallError(code, details)
        self.news.set()

    def end_as_told(self) -> None:
        if (status := self.headers.get(b"grpc-status")) is not None:
            details = unquote(self.headers.get(b"grpc-message", b"").decode(errors="replace"))
            self.end(_STATUSES.get(status, StatusCode.UNKNOWN), details)
        else:
            http = self.headers.get(b":status", b"")
            self.end(_HTTP_STATUSES.get(http, StatusCode.UNAVAILABLE), f"not a gRPC answer (HTTP status {http!r})")


@lru_cache(maxsize=1)
def _read_buffer(_loop: asyncio.AbstractEventLoop) -> memoryview:
    """A loop's connections read one at a time."""
    return memoryview(bytearray(_GATHER_BYTES))


class _Connection(asyncio.BufferedProtocol):
    def __init__(self, gather_seconds: float) -> None:
        self._gather_seconds = gather_seconds
        # Normalising would strip the spaces off the ends of a password.
        self._h2 = H2Connection(H2Configuration(client_side=True, normalize_outbound_headers=False))
        self._sorter = FrameSorter()
        self._unacknowledged = 0
        self._loop = asyncio.get_running_loop()
        self._buffer, self._gathered, self._gathering = _read_buffer(self._loop), bytearray(), False
        self._calls: dict[int, _Call] = {}
        self.lost: str | None = None
        self.heard_at = self._called_at = time.monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._socket = connected = transport.get_extra_info("socket")
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in _KEEPALIVE.keys() & vars(socket).keys():
            connected.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEPALIVE[name])
        self._h2.initiate_connection()
        self._h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: _STREAM_WINDOW, SettingCodes.ENABLE_PUSH: 0})
        self._h2.increment_flow_control_window(_CONNECTION_WINDOW)
        self._flush()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.heard_at = time.monotonic()
        self._gathered += self._buffer[:nbytes]
        step = self._gather_seconds
        if not step or len(self._gathered) >= _GATHER_BYTES or self.heard_at - self._called_at < _PROMPT_SECONDS:
            self._read()
        elif not self._gathering:
            self._gathering = True
            self._wake_at(_GATHER_BYTES)
            self._loop.call_at((self._loop.time() // step + 1) * step, self._end_gathering)

    def _end_gathering(self) -> None:
        self._wake_at(1)
        # Unlike `call_soon`, this comes after the loop has fetched what the kernel held back.
        self._loop.call_later(0, self._read_gathered)

    def _read_gathered(self) -> None:
        self._gathering = False
        self._read()

    def _wake_at(self, size: int) -> None:
        # The socket may have closed meanwhile.
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

    def _read(self) -> None:
        data, self._gathered = self._gathered, bytearray()
        try:
            for found in self._sorter.feed(data):
                if isinstance(found, Data):
                    self._deliver(found)
                else:
                    for event in self._h2.receive_data(found):
                        self._handle(event)
            self._flush()
        except (H2Error, ValueError) as error:
            self.close(f"not an HTTP/2 answer: {error}")

    def _deliver(self, data: Data) -> None:
        size = sum(map(len, data.pieces)) + data.padding
        self._unacknowledged = self._acknowledge(0, self._unacknowledged + size)
        if (call := self._calls.get(data.stream)) and call.outcome is None:
            call.unacknowledged += size
            if call.unacknowledged > _STREAM_WINDOW:
                raise ValueError("the server sends more than flow control allows")
            call.chunks += filter(None, data.pieces)
            call.news.set()

    def _acknowledge(self, stream: int, size: int) -> int:
        """Returns what is left to acknowledge."""
        if size < _STREAM_WINDOW // 4 or self.lost:
            return size
        self._transport.write(window_update(stream, size))
        return 0

    def _handle(self, event: events.Event) -> None:
        call = self._calls.get(getattr(event, "stream_id", 0))
        match event:
            case events.ConnectionTerminated():
                self.close(f"the server hung up (HTTP/2 code {event.error_code})")
            case events.ResponseReceived() | events.TrailersReceived() if call:
                call.headers |= dict(event.headers)
                if call.headers.get(b":status") != b"200":
                    call.end_as_told()
            case events.StreamEnded() if call:
                call.end_as_told()
            case events.StreamReset() if call:
                call.end(StatusCode.UNAVAILABLE, f"the server reset the stream (HTTP/2 code {event.error_code})")

    def connection_lost(self, exc: Exception | None) -> None:
        self._read()
        self.close(f"the connection was lost: {exc}" if exc else "the connection was closed")

    def close(self, why: str) -> None:
        self.lost = self.lost or why
        self._transport.abort()
        for call in self._calls.values():
            call.end(StatusCode.UNAVAILABLE, self.lost)

    def _flush(self) -> None:
        """Also sends as much of each request as the server has room for."""
        if self.lost:
            return
        for stream, call in self._calls.items():
            while call.unsent and call.outcome is None and (room := self._h2.local_flow_control_window(stream)) > 0:
                size = min(room, self._h2.max_outbound_frame_size)
                self._h2.send_data(stream, call.unsent[:size])
                call.unsent = call.unsent[size:]
        if waiting := self._h2.data_to_send():
            self._transport.write(waiting)

    async def stream(self, headers: list[tuple[str, str]], request: bytes) -> AsyncGenerator[list[bytes], None]:
        call, splitter, stream = _Call(request), MessageSplitter(), 0
        try:
            stream = self._h2.get_next_available_stream_id()
            self._h2.send_headers(stream, headers)
            self._calls[stream], self._called_at = call, time.monotonic()
            while call.chunks or call.outcome is None:
                self._flush()
                await call.news.wait()
                call.news.clear()
                if messages := splitter.feed(self._take(stream, call)):
                    yield messages
                if call.outcome:
                    call.news.set()
            if call.outcome.code is not StatusCode.OK:
                raise call.outcome
        except H2Error as error:
            raise CallError(StatusCode.UNAVAILABLE, self.lost or str(error)) from None
        except ValueError as error:
            raise call.outcome or CallError(StatusCode.RESOURCE_EXHAUSTED, str(error)) from None
        finally:
            self._calls.pop(stream, None)
            with suppress(H2Error):
                self._h2.reset_stream(stream, ErrorCodes.CANCEL)
            self._flush()

    def _take(self, stream: int, call: _Call) -> bytes:
        """Only what has been taken is acknowledged, so a reader that falls behind slows the sender."""
        chunks, call.chunks = call.chunks, []
        if call.outcome is None:
            call.unacknowledged = self._acknowledge(stream, call.unacknowledged)
        return b"".join(chunks)


class StreamChannel:
    """One server's calls share a connection, which is made on first use and again after it is lost."""

    def __init__(
        self,
        address: str,
        tls: Callable[[str], ssl.SSLContext] | None,
        server_name: str | None,
        gather_seconds: float = 0,
    ) -> None:
        """With `gather_seconds`, what arrives waits for the clock's next multiple of that, when all channels are read
        in a run. Waking for each write of each server costs several times as much, as nothing stays in the cache.
        """
        self._gather_seconds = gather_seconds
        self._address, self._tls, self._server_name = address, tls, server_name
        self._connection: _Connection | None = None
        self._connecting = asyncio.Lock()

    async def stream(
        self, method: str, request: bytes, metadata: Iterable[tuple[str, str]] = ()
    ) -> AsyncGenerator[list[bytes], None]:
        """Sends one message and leaves the request open, as some servers stop when it closes. Raises CallError."""
        headers = [
            *((":method", "POST"), (":scheme", "https" if self._tls else "http"), (":path", method)),
            (":authority", self._server_name or self._address),
            *(("content-type", "application/grpc"), ("te", "trailers"), ("user-agent", "grayline"), *metadata),
        ]
        answers = (await self._connected()).stream(headers, request)
        try:
            async for messages in answers:
                yield messages
        finally:
            await answers.aclose()

    async def _connected(self) -> _Connection:
        async with self._connecting:
            if self._connection is None or self._connection.lost:
                host, port = split_address(self._address)
                context = self._tls("h2") if self._tls else None
                try:
                    async with asyncio.timeout(_CONNECT_SECONDS):
                        _, self._connection = await asyncio.get_running_loop().create_connection(
                            lambda: _Connection(self._gather_seconds),
                            host,
                            port,
                            ssl=context,
                            server_hostname=(self._server_name or host) if context else None,
                        )
                except (OSError, UnicodeError) as error:
                    raise CallError(StatusCode.UNAVAILABLE, str(error) or "no answer in time") from None
            return self._connection

    def drop_if_silent(self, seconds: float) -> None:
        """A connection on which no call hears anything may be dead though TCP is not; the next call makes another."""
        if self._connection and time.monotonic() - self._connection.heard_at >= seconds:
            self._connection.close("the device sends nothing")

    def close(self) -> None:
        if self._connection:
            self._connection.close("the channel was closed")
