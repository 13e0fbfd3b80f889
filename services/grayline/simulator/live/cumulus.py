"""A Cumulus Linux switch. Its gNMI server only streams; changes come as NVUE revisions."""

import asyncio

from grpc import StatusCode

from grayline.simulator.fabric import Port
from grayline.simulator.live import gnmi, nvue_config
from grayline.simulator.live.gnmi import RefusalError
from grayline.simulator.live.nvue_revisions import Revisions
from grayline.simulator.live.openconfig import OpenConfigSwitch
from grayline.simulator.render import cumulus

_SETUP_S = 0.05


class CumulusSwitch(OpenConfigSwitch):
    version = "0.10.0"
    roots = cumulus.ROOTS
    _setting_up = False

    def install(self, release: tuple[int, int]) -> None:
        self.release = release
        ports = [port.name for port in self.simulation.fabric.ports_of(self.device)]
        self.revisions = Revisions(nvue_config.factory_config(ports, release), self._enforce)

    def credentials(self, context: gnmi.Context) -> tuple[str, str]:
        header = gnmi.metadata(context).get("authorization", "")
        return gnmi.basic_credentials(header) if header.startswith("Basic ") else super().credentials(context)

    async def set_up_stream(self) -> None:
        if self._setting_up:
            raise RefusalError(StatusCode.CANCELLED, "System is busy")
        self._setting_up = True
        try:
            await asyncio.sleep(_SETUP_S)
        finally:
            self._setting_up = False

    def edit_port(self, port: Port, *, enabled: bool, mtu: int) -> None:
        link: nvue_config.Tree = {"state": {"up" if enabled else "down": {}}, "mtu": mtu}
        self.revisions.override({"interface": {port.name: {"link": link}}})

    def _enforce(self, config: nvue_config.Tree, is_revision: bool) -> None:
        self.catch_up()
        self.accepted_sets += is_revision
        drained = config["router"]["bgp"]["graceful-shutdown"] in ("on", "enabled")
        self.simulation.set_drained(self.device, drained=drained)
        for port in self.simulation.fabric.ports_of(self.device):
            link = config["interface"][port.name]["link"]
            self.simulation.set_mtu(port, link["mtu"])
            self.simulation.set_enabled(port, enabled="up" in link["state"])
