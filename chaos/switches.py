"""The simulated switches as the actuator reaches them: every write is counted, and one can be cut off."""

import asyncio
import time
from typing import Any

import grpc

from chaos.evidence import Write
from chaos.relay import Relay
from grayline.simulator.live import Account, LiveFabric
from grayline.simulator.live.gnmi import RefusalError


class Switches:
    def __init__(self, fabric: LiveFabric) -> None:
        self.cables = {each.name: Relay([each.address]) for each in fabric.endpoints.switches}
        self.writes: list[Write] = []
        self._trap: tuple[bool, asyncio.Future[Relay]] | None = None
        for name in self.cables:
            self._tap(fabric.switch(name), name)

    async def cut_at_next_write(self, *, lands: bool, seconds: float) -> Relay | None:
        """Cuts the cable of whichever switch is written to next, before it answers. None if none is in time."""
        self._trap = lands, asyncio.get_running_loop().create_future()
        try:
            return await asyncio.wait_for(self._trap[1], seconds)
        except TimeoutError:
            return None
        finally:
            self._trap = None

    def _tap(self, switch: Any, name: str) -> None:
        apply = switch.set

        def tapped(request: Any, account: Account) -> Any:
            lands = True
            if self._trap and not self._trap[1].done():
                lands, sprung = self._trap
                self.cables[name].cut()
                sprung.set_result(self.cables[name])
            if not lands:
                self.writes.append(Write(time.time(), name, landed=False))
                raise RefusalError(grpc.StatusCode.UNAVAILABLE, "cut off")
            reply = apply(request, account)
            self.writes.append(Write(time.time(), name, landed=True))
            return reply

        switch.set = tapped
