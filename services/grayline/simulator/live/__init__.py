"""The simulated fabric behind real servers on loopback."""

from grayline.simulator.live.endpoints import Account, Endpoints, HostEndpoint, SlurmEndpoint, SwitchEndpoint
from grayline.simulator.live.fabric import LiveFabric

__all__ = ["Account", "Endpoints", "HostEndpoint", "LiveFabric", "SlurmEndpoint", "SwitchEndpoint"]
