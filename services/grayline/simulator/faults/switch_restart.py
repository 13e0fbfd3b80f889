"""A switch that goes dark without warning and boots again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from grayline.simulator.conditions import Conditions
from grayline.simulator.faults.base import Fault, Place, Truth, jobs_through
from grayline.simulator.shape import SimulatorError

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation


class SwitchRestart(Fault):
    kind = "switch_restart"

    def natural_duration_ms(self) -> int:
        return int(120_000 * self.strength)

    def locate(self, device: str, component: str | None) -> int:
        switch = self.fabric.device(device)
        if switch.role == "host" or component is not None:
            raise SimulatorError(f"a {self.kind} takes the name of a switch and no component")
        return switch.index

    def candidates(self, simulation: Simulation) -> list[int]:
        return [switch.index for switch in self.fabric.switches if simulation.reachable(switch)]

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        conditions.powered[self.target] = False

    def state_truth(self, simulation: Simulation) -> Truth:
        switch = self.fabric.devices[self.target]
        return Truth([Place(switch.name, [None])], *jobs_through(simulation, switch.ports))
