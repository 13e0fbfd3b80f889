"""The load generator of the live runs: a cluster's switches on loopback. Run as a process, with a plan file."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Literal

import grpc
import msgspec
from aiohttp import web

from benchmarks.scale import wire
from benchmarks.scale.cluster import Cluster, Device
from benchmarks.scale.counters import Counters
from benchmarks.scale.faults import CRC_ERRORS_PER_SECOND
from benchmarks.scale.feed import POLL_EVERY
from grayline.local.processes import LOOPBACK
from grayline.model.clock import SECOND
from grayline.protocols.gnmi import format_path, gnmi_pb2

Protocol = Literal["pages", "sonic", "leaves"]
_INTERVAL = POLL_EVERY / SECOND
# This often, one switch's last port stops being reported and another's comes back.
_CHURN_SECONDS = 2


class Plan(msgspec.Struct):
    protocol: Protocol
    interfaces: int
    # A TCP port for each switch, so that each has connections of its own.
    listen: dict[str, int]
    key: bytes
    certificate: bytes
    # A file that will list the ports that start to corrupt frames, each with the time.
    faults_file: str


class Switches:
    def __init__(self, plan: Plan) -> None:
        self._plan, cluster = plan, Cluster(plan.interfaces)
        self._counters = Counters(cluster, seed=0)
        self._devices = {device.name: device for device in cluster.devices if device.name in plan.listen}
        self._numbers = {name: number for number, name in enumerate(self._devices)}
        self._now = time.time()

    async def keep_counting(self) -> None:
        faults = Path(self._plan.faults_file)
        while True:
            await asyncio.sleep(0.5)
            before, self._now = self._now, time.time()
            self._counters.advance(self._now - before)
            for port, at in msgspec.json.decode(await asyncio.to_thread(faults.read_bytes)):
                if at <= self._now * SECOND:
                    self._counters.corrupting[port] = CRC_ERRORS_PER_SECOND

    def _read(self, device: Device) -> tuple[tuple[str, ...], Any]:
        turn = (self._numbers[device.name] - int(self._now / _CHURN_SECONDS)) % len(self._devices)
        count = len(device.ports) - (turn < 2 * _INTERVAL / _CHURN_SECONDS)
        return device.port_names[:count], self._counters.ports(device)[:count]

    async def page(self, request: web.Request) -> web.Response:
        body = wire.page(*self._read(self._devices[request.match_info["name"]]))
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4"})

    async def subscribe(self, requests: AsyncIterator[Any], context: Any) -> AsyncIterator[bytes]:
        """The user name says which switch is meant. Paths that it has no data for get only a sign of life."""
        device, wanted = self._devices[dict(context.invocation_metadata())["username"]], await anext(requests)
        paths = [format_path(each.path)[1:] for each in wanted.subscribe.subscription]
        sampled = wanted.subscribe.subscription[0].mode == gnmi_pb2.SAMPLE
        phase = self._numbers[device.name] / len(self._devices) * _INTERVAL
        silences = 0
        while True:
            if silences % 5 == 0:
                yield gnmi_pb2.SubscribeResponse(sync_response=True).SerializeToString()
            await asyncio.sleep(_INTERVAL - (time.time() - phase) % _INTERVAL)
            reading = *self._read(device), int(self._now * 1e9)
            if self._plan.protocol == "sonic":
                responses = list(wire.sonic_tables(wanted.subscribe.prefix.target, paths, *reading))
            else:
                responses = list(wire.port_notifications(*reading)) if sampled and len(paths) > 3 else []
            silences = 1 if responses else silences + 1
            for response in responses:
                yield response


async def serve(plan: Plan) -> None:
    switches = Switches(plan)
    if plan.protocol == "pages":
        app = web.Application()
        app.router.add_get("/{name}", switches.page)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        for port in plan.listen.values():
            await web.TCPSite(runner, LOOPBACK, port).start()
    else:
        server = grpc.aio.server()
        handler: grpc.RpcMethodHandler[Any, bytes] = grpc.stream_stream_rpc_method_handler(
            switches.subscribe, gnmi_pb2.SubscribeRequest.FromString
        )
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("gnmi.gNMI", {"Subscribe": handler})])
        credentials = grpc.ssl_server_credentials([(plan.key, plan.certificate)])
        for port in plan.listen.values():
            server.add_secure_port(f"{LOOPBACK}:{port}", credentials)
        await server.start()
    await switches.keep_counting()


if __name__ == "__main__":
    asyncio.run(serve(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Plan)))
