"""A TCP relay on loopback: the load balancer in front of replicas, and the cable to a switch."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from grayline.local.processes import LOOPBACK, free_port
from grayline.runtime.settings.section import split_address


class Relay:
    """Gives each connection to the next of `targets` that accepts it."""

    def __init__(self, targets: Sequence[str]) -> None:
        self.address = f"{LOOPBACK}:{free_port()}"
        self._targets = deque(targets)
        self._open: set[asyncio.StreamWriter] = set()
        self._cut = False

    def cut(self) -> None:
        self._cut = True
        for writer in self._open:
            writer.transport.abort()

    def mend(self) -> None:
        self._cut = False

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with await asyncio.start_server(self._carry, *split_address(self.address)):
            try:
                yield
            finally:
                self.cut()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._targets.rotate()
        for target in [] if self._cut else list(self._targets):
            try:
                far_reader, far_writer = await asyncio.open_connection(*split_address(target))
            except OSError:
                continue
            self._open |= {writer, far_writer}
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
            self._open -= {writer, far_writer}
            break
        writer.close()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()
