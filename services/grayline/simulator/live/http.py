"""The exporters and slurmrestd. Each has a port of its own, as it would on a real host."""

import secrets
from collections.abc import Callable
from functools import partial

from aiohttp import web

from grayline.simulator.fabric import Device
from grayline.simulator.live.endpoints import LOOPBACK, Account, HostEndpoint, SlurmEndpoint
from grayline.simulator.model import Simulation
from grayline.simulator.render.discovery import SLURM_VERSIONS, slurm_jobs
from grayline.simulator.render.exporters import Exporter, exporters
from grayline.simulator.render.hardware_pages import storage_page

Handler = Callable[[web.BaseRequest], web.Response]


class HttpServers:
    def __init__(self, simulation: Simulation, catch_up: Callable[[], None]) -> None:
        self._simulation, self._catch_up = simulation, catch_up
        self._runners: list[web.ServerRunner] = []
        self._slurm = Account("monitor", secrets.token_urlsafe(32))

    async def serve_host(self, host: Device) -> HostEndpoint:
        served = exporters(self._simulation.fabric.shape)
        urls = {e.name: await self._serve(partial(self._page, host, e)) + "/metrics" for e in served}
        return HostEndpoint(host.name, urls)

    async def serve_storage(self) -> HostEndpoint:
        url = await self._serve(lambda _: web.Response(text=storage_page(self._simulation)))
        return HostEndpoint(self._simulation.fabric.shape.naming.storage, {"storage": f"{url}/metrics"}, "storage")

    async def serve_slurm(self) -> SlurmEndpoint:
        return SlurmEndpoint(await self._serve(self._jobs), "v0.0.43", self._slurm)

    async def close(self) -> None:
        for runner in self._runners:
            await runner.cleanup()

    async def _serve(self, handler: Handler) -> str:
        async def handle(request: web.BaseRequest) -> web.Response:
            if request.method != "GET":
                raise web.HTTPMethodNotAllowed(request.method, ["GET"])
            self._catch_up()
            return handler(request)

        runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=1)
        await runner.setup()
        self._runners.append(runner)
        await web.TCPSite(runner, LOOPBACK, 0).start()
        return f"http://{LOOPBACK}:{runner.addresses[0][1]}"

    def _page(self, host: Device, exporter: Exporter, request: web.BaseRequest) -> web.Response:
        if request.path != "/metrics":
            raise web.HTTPNotFound
        if not self._simulation.reachable(host) or self._simulation.misses_poll():
            raise web.HTTPServiceUnavailable
        page = exporter.render(self._simulation, host).encode()
        return web.Response(body=page, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    def _jobs(self, request: web.BaseRequest) -> web.Response:
        headers = request.headers
        if not self._slurm.matches(headers.get("X-SLURM-USER-NAME", ""), headers.get("X-SLURM-USER-TOKEN", "")):
            raise web.HTTPUnauthorized(text="Authentication failure")
        for version in SLURM_VERSIONS:
            if request.path.rstrip("/") == f"/slurm/{version}/jobs":
                return web.json_response(slurm_jobs(self._simulation, version))
        raise web.HTTPNotFound
