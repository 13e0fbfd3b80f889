"""The exporters, slurmrestd and NVUE. Each has a port of its own, as it would on a real host."""

import ssl
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from grayline.simulator.fabric import Device
from grayline.simulator.live.endpoints import LOOPBACK, HostEndpoint
from grayline.simulator.model import Simulation
from grayline.simulator.render.exporters import Exporter, exporters
from grayline.simulator.render.hardware_pages import storage_page

Handler = Callable[[web.BaseRequest], web.Response]


class HttpServers:
    def __init__(self, simulation: Simulation, catch_up: Callable[[], None]) -> None:
        self._simulation, self._catch_up = simulation, catch_up
        self._runners: list[web.ServerRunner] = []

    async def serve_host(self, host: Device) -> HostEndpoint:
        served = exporters(self._simulation.fabric.shape)
        urls = {e.name: await self._serve(partial(self._page, host, e)) + "/metrics" for e in served}
        return HostEndpoint(host.name, urls)

    async def serve_storage(self) -> HostEndpoint:
        url = await self._serve(lambda _: web.Response(text=storage_page(self._simulation)))
        return HostEndpoint(self._simulation.fabric.shape.naming.storage, {"storage": f"{url}/metrics"}, "storage")

    async def listen(
        self, handler: Callable[[web.BaseRequest], Awaitable[web.Response]], tls: ssl.SSLContext | None = None
    ) -> str:
        """Returns `host:port`."""

        async def handle(request: web.BaseRequest) -> web.Response:
            self._catch_up()
            return await handler(request)

        runner = web.ServerRunner(web.Server(handle, access_log=None, handler_cancellation=True), shutdown_timeout=1)
        await runner.setup()
        self._runners.append(runner)
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls).start()
        return f"{LOOPBACK}:{runner.addresses[0][1]}"

    async def close(self) -> None:
        for runner in self._runners:
            await runner.cleanup()

    async def _serve(self, handler: Handler) -> str:
        async def handle(request: web.BaseRequest) -> web.Response:
            if request.method != "GET":
                raise web.HTTPMethodNotAllowed(request.method, ["GET"])
            return handler(request)

        return f"http://{await self.listen(handle)}"

    def _page(self, host: Device, exporter: Exporter, request: web.BaseRequest) -> web.Response:
        if request.path != "/metrics":
            raise web.HTTPNotFound
        if not self._simulation.reachable(host) or self._simulation.misses_poll():
            raise web.HTTPServiceUnavailable
        page = exporter.render(self._simulation, host).encode()
        return web.Response(body=page, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})
