"""Ready-made runs by name."""

from grayline.simulator.faults import KINDS
from grayline.simulator.model import Simulation
from grayline.simulator.shape import Harmless, Shape

HEALTHY = "healthy"
SCENARIOS = (*KINDS, HEALTHY)


def scenario(
    kind: str,
    shape: Shape | None = None,
    seed: int = 0,
    *,
    strength: float = 1.0,
    after_ms: int = 300_000,
    harmless: Harmless | None = None,
) -> Simulation:
    """A fabric that runs well for `after_ms` and then has one fault, at a place drawn from the seed."""
    simulation = Simulation(shape, seed=seed, harmless=harmless)
    if kind != HEALTHY:
        simulation.inject(kind, strength=strength, at=simulation.now + after_ms)
    return simulation
