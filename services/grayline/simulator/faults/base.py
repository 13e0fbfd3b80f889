"""What every fault has: a place, a time, a strength, an effect and a truth."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import msgspec
import numpy as np

from grayline.simulator.conditions import Conditions
from grayline.simulator.fabric import Fabric
from grayline.simulator.shape import Shape, SimulatorError

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation

MAX_STRENGTH = 3.0


class Place(msgspec.Struct, frozen=True):
    """A root cause to accept: any of these names on this device. `None` is the device as a whole."""

    device: str
    components: list[str | None]


class Truth(msgspec.Struct, frozen=True):
    """A job in neither list touches the fault too lightly for either answer to be wrong.

    `root_cause` is empty where the telemetry points at nothing.
    """

    root_cause: list[Place]
    jobs: list[str]
    unaffected_jobs: list[str]


class Fault(ABC):
    kind: ClassVar[str]
    #: The causes that this kind can have. The first that the fabric offers is the default.
    variants: ClassVar[tuple[str, ...]] = ("usual",)
    #: Those that can be seen from the hosts of an InfiniBand fabric; None for all.
    infiniband_variants: ClassVar[tuple[str, ...] | None] = None
    #: Those that can be present, and found by comparing peers, before anything was collected.
    standing_variants: ClassVar[tuple[str, ...]] = ()
    #: How long the fabric must have been watched, healthy, before the fault can be told from the usual.
    lead_in_s: ClassVar[int] = 60
    #: How long a detector may take.
    within_s: ClassVar[int] = 300
    #: Kinds that are true of the same event, and so no false alarm.
    side_effects: ClassVar[tuple[str, ...]] = ()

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
        variant: str | None = None,
    ) -> None:
        offered = self.variants_on(fabric.shape)
        if not offered:
            raise SimulatorError(f"a {self.kind} cannot be observed on this fabric")
        if variant not in (None, *offered):
            raise SimulatorError(f"a {self.kind} on this fabric is one of {', '.join(offered)}, not {variant!r}")
        self.variant = variant or offered[0]
        self._told_ms = self._elapsed_ms = -1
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
        self._named = None if device is None else self._find(device, component, [variant] if variant else offered)

    def _find(self, device: str, component: str | None, variants: Sequence[str]) -> int:
        """Takes the first of the variants that fits the place."""
        errors = []
        for variant in variants:
            self.variant = variant
            try:
                return self.locate(device, component)
            except SimulatorError as error:
                errors.append(error)
        raise errors[0]

    def pin(self, target: int) -> None:
        """Settles where a fault that has not yet begun will be."""
        self._named = target

    @classmethod
    def variants_on(cls, shape: Shape) -> tuple[str, ...]:
        return cls.infiniband_variants if shape.infiniband and cls.infiniband_variants is not None else cls.variants

    def active(self, now: int) -> bool:
        return self.start <= now and (self.end is None or now < self.end)

    def begin(self, simulation: Simulation, rng: np.random.Generator) -> None:
        """Fixes the target and the truth."""
        candidates = self.candidates(simulation) if self._named is None else [self._named]
        if not candidates:
            raise SimulatorError(f"this fabric has no busy place for a {self.kind}; name one")
        self.target = candidates[rng.integers(len(candidates))]
        self.truth = self.state_truth(simulation)
        self.begun = True

    def play(self, simulation: Simulation) -> None:
        self._told_ms, self._elapsed_ms = self._elapsed_ms, simulation.now - self.start
        self.narrate(simulation)

    def narrate(self, simulation: Simulation) -> None:  # noqa: B027
        """Makes the single events happen, such as log lines. `reached` and `every` say which are due."""

    def reached(self, elapsed_ms: float) -> bool:
        return self._told_ms < elapsed_ms <= self._elapsed_ms

    def every(self, period_ms: float) -> bool:
        return self._told_ms // period_ms != self._elapsed_ms // period_ms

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
