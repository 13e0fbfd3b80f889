"""Pages against the simulator's truth."""

from enum import StrEnum

import msgspec

from grayline.model.clock import to_millis
from grayline.model.incidents import Incident
from grayline.simulator import Fault

# Nothing more than a guess is promised for these.
_ANY_CAUSE = ("traffic_shift",)


class Outcome(StrEnum):
    """Best first."""

    FOUND = "found"
    WRONG_JOBS = "wrong_jobs"
    WRONG_CAUSE = "wrong_cause"
    WRONG_KIND = "wrong_kind"
    MISSED = "missed"


class Verdict(msgspec.Struct, frozen=True):
    fault: Fault
    outcome: Outcome
    page: Incident | None = None
    delay_s: float | None = None


def judge(faults: list[Fault], pages: list[Incident], start: int) -> tuple[list[Verdict], list[Incident]]:
    """A verdict for each fault, and the pages left over. A page answers for one fault at most, best matches first."""
    matches = []
    for fault in faults:
        for page in pages:
            delay_s = (to_millis(page.opened_at) - max(fault.start, start)) / 1000
            if 0 <= delay_s <= fault.within_s and (outcome := _compare(fault, page)) != Outcome.MISSED:
                matches.append(Verdict(fault, outcome, page, delay_s))
    best: dict[Fault, Verdict] = {}
    extra = list(pages)
    for match in sorted(matches, key=lambda match: (list(Outcome).index(match.outcome), match.delay_s)):
        if match.fault not in best and match.page in extra:
            best[match.fault] = match
            extra.remove(match.page)
    extra = [page for page in extra if not any(_is_side_effect(fault, page, start) for fault in faults)]
    return [best.get(fault, Verdict(fault, Outcome.MISSED)) for fault in faults], extra


def _compare(fault: Fault, page: Incident) -> Outcome:
    truth = fault.truth
    if page.kind != fault.kind:
        related = _shares_a_device(fault, page) or set(truth.jobs) & set(page.jobs)
        return Outcome.WRONG_KIND if related and page.kind not in fault.side_effects else Outcome.MISSED
    accepted = {(place.device.lower(), name) for place in truth.root_cause for name in place.components}
    named = {(place.device, place.component) for place in page.root_cause}
    every_end = {device for device, _ in named} == {device for device, _ in accepted}
    if not (named <= accepted and every_end) and fault.kind not in _ANY_CAUSE:
        return Outcome.WRONG_CAUSE
    if set(truth.jobs) - set(page.jobs) or set(truth.unaffected_jobs) & set(page.jobs):
        return Outcome.WRONG_JOBS
    return Outcome.FOUND


def _shares_a_device(fault: Fault, page: Incident) -> bool:
    return bool({p.device.lower() for p in fault.truth.root_cause} & {p.device for p in page.root_cause})


def _is_side_effect(fault: Fault, page: Incident, start: int) -> bool:
    seen_to_begin = start <= fault.start <= to_millis(page.opened_at)
    return seen_to_begin and page.kind in fault.side_effects and _shares_a_device(fault, page)
