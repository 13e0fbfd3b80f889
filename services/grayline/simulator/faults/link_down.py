"""A cable or optic that fails outright."""

from grayline.simulator.conditions import Conditions
from grayline.simulator.faults.base import PortFault


class LinkDown(PortFault):
    kind = "link_down"

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        conditions.cable_intact[self.target] = False
