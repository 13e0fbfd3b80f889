"""Random fabrics and faults. A seed and a kind fix a whole trial."""

import random
import zlib

import msgspec

from grayline.simulator import KINDS, RESTLESS, Fault, Naming, Shape, Simulation, fault_class, kinds_on
from grayline.simulator.faults import Truth

HEALTHY, PAIR = "healthy", "pair"
#: What successive seeds play: every kind, with a healthy run and a pair after each six.
ROTA = tuple(name for first in range(0, len(KINDS), 6) for name in (*KINDS[first : first + 6], HEALTHY, PAIR))

_STEP_MS = 2_500
_HEALTHY_MS = 720_000
_WEAKEST, _STRONGEST = 0.3, 3.0
_STANDING_SHARE = 0.25
_NAMINGS = (
    Naming(),
    Naming(host="gpu-{unit}-{slot:02d}", leaf="tor{number}", spine="agg{number}", storage="scratch", breakout=True),
    Naming(host="c{number:04d}", leaf="su{unit}-rail{rail}", spine="core-{number:02d}", domain="dc1.example.net"),
    Naming(host="R{unit}N{slot}", leaf="SW-A{number}", spine="SW-B{number}", storage="FS01", domain="example.org"),
)
# A day's harmless events pressed into minutes.
_HECTIC = msgspec.structs.replace(
    RESTLESS,
    mean_job_lifetime_ms=600_000,
    counter_clears_per_device_hour=1,
    missed_poll_share=0.02,
    power_caps_per_job_hour=1.5,
    application_xids_per_job_hour=2,
    error_bursts_per_device_hour=0.4,
    subnet_failovers_per_hour=6,
)


class Trial(msgspec.Struct, frozen=True):
    simulation: Simulation
    duration_ms: int
    poll_ms: int
    inventory: bool


def kind_of(seed: int) -> str:
    return ROTA[seed % len(ROTA)]


def plan(seed: int, kind: str) -> Trial:
    rng = random.Random(zlib.crc32(f"{kind}/{seed}".encode()))
    shape = _shape(rng)
    while kind in KINDS and kind not in kinds_on(shape):
        shape = _shape(rng)

    def fresh() -> Simulation:
        return Simulation(shape, seed=seed, harmless=_HECTIC if kind == HEALTHY else RESTLESS, step_ms=_STEP_MS)

    simulation = fresh()
    if kind == PAIR:
        while not _inject_pair(simulation, rng):
            simulation = fresh()
    elif kind != HEALTHY:
        _inject(simulation, rng, kind, may_stand=True)
    waits = [max(fault.start - simulation.now, 0) + fault.within_s * 1000 for fault in simulation.faults]
    duration_ms = max(waits, default=_HEALTHY_MS)
    return Trial(simulation, duration_ms, rng.choice((10_000, 10_000, 15_000)), shape.infiniband or rng.random() < 0.5)


def _shape(rng: random.Random) -> Shape:
    infiniband, rails = rng.random() < 0.2, rng.choice((2, 2, 2, 3, 4, 4, 8))
    return Shape(
        units=rng.choice((2, 2, 3)) if rails == 2 else 2,
        hosts_per_unit=rng.choice((3, 4) if rails > 3 else (3, 4, 5, 6)),
        rails=rails,
        spines=rng.choice((2, 2, 3)) if rails < 4 else 2,
        uplinks=rng.choice((1, 2)) if rails > 3 else 2,
        gpus_per_host=rng.choice((4, 8)),
        drives_per_host=rng.choice((1, 2, 4)),
        gigabits=rng.choice((100, 200, 400, 800)),
        platform=rng.choice(("sonic", "cumulus")),
        nic="mlx5" if infiniband else rng.choice(("mlx5", "bnxt")),
        gpu=rng.choice(("nvidia", "nvidia", "amd")),
        network="infiniband" if infiniband else "roce",
        bgp=rng.choice(("unnumbered", "numbered")),
        unused_ports=rng.choice((0, 0, 1)),
        management_port=rng.random() < 0.5,
        naming=rng.choice(_NAMINGS),
    )


def _inject(simulation: Simulation, rng: random.Random, kind: str, *, may_stand: bool = False) -> Fault:
    fault = fault_class(kind)
    variant = rng.choice(fault.variants_on(simulation.fabric.shape))
    strength = round(_WEAKEST * (_STRONGEST / _WEAKEST) ** rng.random(), 2)
    if may_stand and variant in fault.standing_variants and rng.random() < _STANDING_SHARE:
        return simulation.inject(kind, strength=strength, variant=variant, standing=True)
    at = simulation.now + (max(fault.lead_in_s, 120) + rng.randrange(90)) * 1000
    return simulation.inject(kind, strength=strength, variant=variant, at=at)


def _inject_pair(simulation: Simulation, rng: random.Random) -> bool:
    """False if the places drawn have something to do with each other. No job ends within a trial with faults."""
    truths = []
    for kind in rng.sample(kinds_on(simulation.fabric.shape), 2):
        fault = _inject(simulation, rng, kind)
        fault.target = rng.choice(fault.candidates(simulation))
        fault.pin(fault.target)
        truths.append(fault.state_truth(simulation))
    return _clear_of(*truths) and _clear_of(*reversed(truths))


def _clear_of(one: Truth, other: Truth) -> bool:
    shared = {place.device for place in one.root_cause} & {place.device for place in other.root_cause}
    return not shared and set(one.jobs) <= set(other.unaffected_jobs)
