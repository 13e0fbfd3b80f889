"""Where to put a fault, and whether an incident tells the truth about it."""

from collections.abc import Iterable, Sequence

from grayline.model.incidents import Incident
from grayline.model.names import Place
from grayline.simulator.faults import Fault, Truth, fault_class
from grayline.simulator.live import LiveFabric


def places_of(truth: Truth) -> list[Place]:
    """Each end of the true cause, by its configured name."""
    return [Place(place.device, place.components[0]) for place in truth.root_cause]


def is_about(incident: Incident, truth: Truth) -> bool:
    accepted = {Place(place.device, name) for place in truth.root_cause for name in place.components}
    return bool(incident.root_cause) == bool(accepted) and accepted.issuperset(incident.root_cause)


def shortfall(incident: Incident, fault: Fault) -> str | None:
    """What the incident gets wrong, if anything."""
    truth = fault.truth
    if incident.kind != fault.kind:
        return f"its kind is {incident.kind}"
    if not is_about(incident, truth):
        return f"it blames {', '.join(map(str, incident.root_cause)) or 'nothing'}"
    if missing := set(truth.jobs).difference(incident.jobs):
        return f"it leaves out job {min(missing)}"
    if extra := set(truth.unaffected_jobs).intersection(incident.jobs):
        return f"it names job {min(extra)}, which is not affected"
    return None


def inject_clear_of(fabric: LiveFabric, kind: str, taken: Sequence[Place]) -> Fault | None:
    """Starts a fault away from `taken`, where it would join an open incident. None if there is no room."""
    simulation = fabric.simulation
    probe = fault_class(kind)(simulation.fabric, None, None, 1.0, simulation.now, None)
    candidates, free = probe.candidates(simulation), []
    for target in candidates:
        probe.target = target
        truth = probe.state_truth(simulation)
        if not _overlap(places_of(truth), taken):
            free.append(truth)
    if len(free) == len(candidates):
        return fabric.inject(kind)
    if not free:
        return None
    place = places_of(max(free, key=lambda truth: bool(truth.jobs)))[0]
    return fabric.inject(kind, place.device, place.component)


def _overlap(ours: Iterable[Place], theirs: Sequence[Place]) -> bool:
    return any(
        one.device == other.device and (one == other or None in (one.component, other.component))
        for one in ours
        for other in theirs
    )
