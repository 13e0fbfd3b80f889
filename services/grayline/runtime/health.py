"""/healthz and /readyz. A service is healthy while each of its loops makes progress."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from grayline.model.errors import GraylineError
from grayline.runtime.settings.health import HealthSettings
from grayline.runtime.settings.section import split_address

Heartbeat = Callable[[], None]


def unwatched() -> None:
    """The heartbeat of a loop that nothing watches."""


class Health:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        # The service sets this once it can do its work.
        self.ready = False
        self._clock = clock
        self._deadlines: dict[str, float] = {}

    def watch(self, name: str, within_seconds: float = 120) -> Heartbeat:
        """The loop `name` must call the result this often, when it has done work or found none to do."""

        def beat() -> None:
            self._deadlines[name] = self._clock() + within_seconds

        beat()
        return beat

    def stalled(self) -> list[str]:
        now = self._clock()
        return [name for name, deadline in self._deadlines.items() if now > deadline]


@asynccontextmanager
async def serve_health(settings: HealthSettings) -> AsyncIterator[Health]:
    health = Health()
    if settings.listen is None:
        yield health
        return

    async def healthz(_: web.Request) -> web.Response:
        if stalled := health.stalled():
            return web.Response(status=503, text=f"no progress: {', '.join(stalled)}\n")
        return web.Response(text="ok\n")

    async def readyz(request: web.Request) -> web.Response:
        return await healthz(request) if health.ready else web.Response(status=503, text="starting\n")

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *split_address(settings.listen)).start()
        except (OSError, OverflowError) as error:
            raise GraylineError(f"cannot serve health checks on {settings.listen}: {error}") from None
        yield health
    finally:
        await runner.cleanup()
