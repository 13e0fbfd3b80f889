"""How long the stack took to be whole and current again after each fault."""

from collections.abc import Sequence

from chaos.evidence import Blow, Sample


def clock_starts(blow: Blow, blows: Sequence[Blow]) -> float:
    """When it ended, and so had any fault that was in force then: nothing can recover while Kafka is kept away."""
    moment = blow.ended
    for other in sorted(blows, key=lambda each: each.began):
        if other.began <= moment:
            moment = max(moment, other.ended)
    return moment


def recovery(since: float, samples: Sequence[Sample]) -> tuple[float | None, str]:
    """The seconds until all the work that there was at `since` had been done, and what came last.

    None if some of it still has not.
    """
    later = [sample for sample in samples if sample.time >= since]
    if not later:
        return None, "Kafka or PostgreSQL"
    waiting = {name: end for name, (_, end) in later[0].marks.items()}
    for sample in later:
        last = min(waiting)
        waiting = {name: end for name, end in waiting.items() if sample.marks[name][0] < end}
        if not waiting:
            return sample.time - since, last
    return None, ", ".join(sorted(waiting))
