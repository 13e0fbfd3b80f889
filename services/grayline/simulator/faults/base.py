"""What every fault has: a place, a time, a strength, an effect and a truth."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

import msgspec
import numpy as np

from grayline.simulator.conditions import Conditions
from grayline.simulator.fabric import Fabric, Port
from grayline.simulator.shape import SimulatorError

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation

MAX_STRENGTH = 3.0
_MATERIAL_SHARE = 0.25


class Place(msgspec.Struct, frozen=True):
    """A root cause to accept: any of these names on this device. `None` is the device as a whole."""

    device: str
    components: list[str | None]


class Truth(msgspec.Struct, frozen=True):
    """A job in neither list touches the fault too lightly for either answer to be wrong."""

    root_cause: list[Place]
    jobs: list[str]
    unaffected_jobs: list[str]


class Fault(ABC):
    kind: ClassVar[str]
    #: How long a detector may take.
    within_s: ClassVar[int] = 300

    #: Both are set when the fault begins. The target is a number whose meaning is the subclass's own.
    target: int
    truth: Truth

    def __init__(
        self,
        fabric: Fabric,
        device: str | None,
        component: str | None,
        strength: float,
        start: int,
        duration_ms: int | None,
    ) -> None:
        if not 0 < strength <= MAX_STRENGTH:
            raise SimulatorError(f"strength must be above 0 and at most {MAX_STRENGTH}, not {strength}")
        if duration_ms is not None and duration_ms <= 0:
            raise SimulatorError(f"duration_ms must be positive, not {duration_ms}")
        self.fabric, self.strength, self.start = fabric, strength, start
        duration_ms = duration_ms or self.natural_duration_ms()
        self.end = start + duration_ms if duration_ms else None
        self.begun = False
        if device is None and component is not None:
            raise SimulatorError(f"component {component!r} needs its device")
        self._named = None if device is None else self.locate(device, component)

    def active(self, now: int) -> bool:
        return self.start <= now and (self.end is None or now < self.end)

    def begin(self, simulation: Simulation, rng: np.random.Generator) -> None:
        """Fixes the target and the truth. A fault with a log line of its own extends this."""
        candidates = self.candidates(simulation) if self._named is None else [self._named]
        if not candidates:
            raise SimulatorError(f"this fabric has no busy place for a {self.kind}; name one")
        self.target = candidates[rng.integers(len(candidates))]
        self.truth = self.state_truth(simulation)
        self.begun = True

    def natural_duration_ms(self) -> int | None:
        """For a fault that ends by itself."""
        return None

    @abstractmethod
    def locate(self, device: str, component: str | None) -> int:
        """The target with these names."""

    @abstractmethod
    def candidates(self, simulation: Simulation) -> list[int]:
        """The targets worth drawing from."""

    @abstractmethod
    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        """Called at every step while the fault lasts."""

    @abstractmethod
    def state_truth(self, simulation: Simulation) -> Truth: ...


class PortFault(Fault):
    """A fault whose target is a cabled port. Unless overridden, the cause is its link."""

    @property
    def port(self) -> Port:
        return self.fabric.ports[self.target]

    def locate(self, device: str, component: str | None) -> int:
        if component is None:
            raise SimulatorError(f"a {self.kind} needs a port of {device}")
        port = self.fabric.port(device, component)
        if not self.fabric.cabled[port.index] or not self.fits(port):
            raise SimulatorError(f"{device} {component} cannot have a {self.kind}")
        return port.index

    def fits(self, port: Port) -> bool:
        return True

    def candidates(self, simulation: Simulation) -> list[int]:
        routes = simulation.routes
        busy = routes.sent(routes.capacity) > 0
        return [index for index in np.flatnonzero(busy).tolist() if self.fits(self.fabric.ports[index])]

    def state_truth(self, simulation: Simulation) -> Truth:
        ends = [self.place(self.port), self.place(self.fabric.far_end(self.port))]
        return Truth(ends, *jobs_through(simulation, [self.target]))

    def place(self, port: Port) -> Place:
        return Place(self.fabric.owner(port).name, list(dict.fromkeys([port.name, port.alias])))


def jobs_through(simulation: Simulation, ports: Iterable[int]) -> tuple[list[str], list[str]]:
    """The jobs that send much of a flow over these ports' links, and those that have nothing to do with them."""
    fabric, scheduler = simulation.fabric, simulation.scheduler
    indexes = np.array(list(ports))
    nics, shares = simulation.routes.senders_through(indexes)
    positions = scheduler.job_of[nics // fabric.shape.rails]
    ends = np.concatenate([indexes, fabric.peer[indexes]])
    attached = scheduler.job_of[fabric.device_of[ends[ends < fabric.nic_count]]]
    hurt, touched = set(positions[shares > _MATERIAL_SHARE].tolist()), {*positions.tolist(), *attached.tolist()}
    ids = [str(job.id) for job in scheduler.running]
    return [ids[n] for n in sorted(hurt)], [job for n, job in enumerate(ids) if n not in touched]
