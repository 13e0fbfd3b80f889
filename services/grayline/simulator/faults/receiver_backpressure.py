"""A NIC whose host does not post receive buffers fast enough."""

from __future__ import annotations

from typing import TYPE_CHECKING

from grayline.simulator.conditions import Conditions
from grayline.simulator.fabric import Port
from grayline.simulator.faults.base import PortFault, Truth, jobs_through

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation


class ReceiverBackpressure(PortFault):
    kind = "receiver_backpressure"

    def fits(self, port: Port) -> bool:
        return self.fabric.owner(port).role == "host"

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        conditions.starved_per_second[self.target] += 1_500 * self.strength
        conditions.pause_share[self.target] = 0.18 * self.strength
        # A refused sender sits out the RNR timer, which costs more than the pauses do.
        conditions.host_slowdown[self.port.device] *= 1 + 0.2 * self.strength

    def state_truth(self, simulation: Simulation) -> Truth:
        return Truth([self.place(self.port)], *jobs_through(simulation, [self.target]))
