"""An uplink that stays up but loses its BGP session."""

from grayline.simulator.conditions import Conditions
from grayline.simulator.fabric import Port
from grayline.simulator.faults.base import PortFault


class SessionDown(PortFault):
    kind = "session_down"

    def fits(self, port: Port) -> bool:
        return bool(self.fabric.runs_bgp[port.index])

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        conditions.bgp_working[self.target] = False
