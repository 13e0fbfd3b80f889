"""Runs the model on the wall clock, inside the caller's event loop."""

import asyncio
import secrets
import tempfile
import time
from contextlib import AsyncExitStack
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from grayline.simulator.fabric import Device
from grayline.simulator.faults import Fault
from grayline.simulator.live.certificates import Authority
from grayline.simulator.live.cumulus import CumulusSwitch
from grayline.simulator.live.endpoints import Account, Endpoints, SwitchEndpoint
from grayline.simulator.live.gnmi import Listener
from grayline.simulator.live.http import HttpServers
from grayline.simulator.live.sonic import SonicSwitch
from grayline.simulator.model import Simulation
from grayline.simulator.render.discovery import inventory
from grayline.simulator.render.text import syslog_line
from grayline.simulator.shape import Harmless, Shape, SimulatorError

_TICK_S = 0.1
_FINEST_STEP_MS = 50


def _require_loopback(host: str) -> None:
    try:
        loopback = ip_address(host).is_loopback
    except ValueError:
        loopback = False
    if not loopback:
        raise SimulatorError(f"syslog goes only to a loopback IP address, not {host!r}")


class LiveFabric:
    """Serves for the length of an `async with`. Call its methods from the loop that entered it."""

    endpoints: Endpoints

    def __init__(
        self,
        shape: Shape | None = None,
        *,
        seed: int = 0,
        syslog: tuple[str, int] | None = None,
        harmless: Harmless | None = None,
    ) -> None:
        if syslog:
            _require_loopback(syslog[0])
        self._syslog_address = syslog
        self._syslog: asyncio.DatagramTransport | None = None
        self.simulation = Simulation(shape, seed=seed, start=time.time_ns() // 1_000_000, harmless=harmless)
        self._offset_ms = self.simulation.now - time.monotonic_ns() // 1_000_000
        self._listeners: dict[str, Listener] = {}
        self._closing = asyncio.Event()

    async def __aenter__(self) -> Self:
        fabric = self.simulation.fabric
        async with AsyncExitStack() as stack:
            authority = Authority()
            ca_file = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="grayline-simulator-"))) / "ca.pem"
            ca_file.write_bytes(authority.certificate)
            accounts = Account("monitor", secrets.token_urlsafe()), Account("operator", secrets.token_urlsafe())
            switches = []
            for device in [] if fabric.shape.infiniband else fabric.switches:
                listener = self._listeners[device.name] = self._listener(device, authority, accounts)
                stack.push_async_callback(listener.close)
                await listener.listen(up=True)
                about = device.name, device.role, fabric.shape.platform
                switches.append(SwitchEndpoint(*about, listener.address, str(ca_file), *accounts))
            http = HttpServers(self.simulation, self._catch_up)
            stack.push_async_callback(http.close)
            hosts = [await http.serve_host(host) for host in fabric.hosts]
            storage = [await http.serve_storage()]
            self.endpoints = Endpoints(switches, hosts, await http.serve_slurm(), inventory(fabric), storage)
            if self._syslog_address:
                self._syslog, _ = await asyncio.get_running_loop().create_datagram_endpoint(
                    asyncio.DatagramProtocol, remote_addr=self._syslog_address
                )
                stack.callback(self._syslog.close)
            self._ticker = asyncio.create_task(self._tick())
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing.set()
        async with self._stack:
            await self._ticker

    def inject(
        self,
        kind: str,
        device: str | None = None,
        component: str | None = None,
        *,
        strength: float = 1.0,
        duration_ms: int | None = None,
        variant: str | None = None,
    ) -> Fault:
        """Starts a fault now. Its `truth` says where it is and which jobs it hurts."""
        self._catch_up()
        return self.simulation.inject(
            kind, device, component, strength=strength, duration_ms=duration_ms, variant=variant
        )

    def clear(self, fault: Fault) -> None:
        self._catch_up()
        self.simulation.clear(fault)

    def admin_state(self, switch: str, port: str) -> str:
        """`up` or `down`."""
        return "up" if self.simulation.links.enabled[self.simulation.fabric.port(switch, port).index] else "down"

    def accepted_sets(self) -> dict[str, int]:
        return {name: listener.switch.accepted_sets for name, listener in self._listeners.items()}

    def _listener(self, device: Device, authority: Authority, accounts: tuple[Account, Account]) -> Listener:
        fabric = self.simulation.fabric
        platform = SonicSwitch if fabric.shape.platform == "sonic" else CumulusSwitch
        switch = platform(self.simulation, self._catch_up, device, accounts)
        return Listener(switch, authority.issue(fabric.full_name(device)))

    def _catch_up(self) -> None:
        now = self._offset_ms + time.monotonic_ns() // 1_000_000
        if now - self.simulation.now >= _FINEST_STEP_MS:
            self.simulation.advance(now)

    async def _tick(self) -> None:
        while not self._closing.is_set():
            self._catch_up()
            for line in self.simulation.journal.drain():
                if self._syslog:
                    self._syslog.sendto(syslog_line(self.simulation, line).encode())
            for listener in self._listeners.values():
                await listener.listen(up=self.simulation.reachable(listener.switch.device))
            await asyncio.sleep(_TICK_S)
