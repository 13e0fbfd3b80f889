"""Incidents: which there are, the proof of one, and what to do about it."""

import glob
from collections.abc import Iterable

from grayline.gateway import queries, views
from grayline.gateway.assistant.inquiry import Inquiry
from grayline.gateway.assistant.tools.changes import say_change
from grayline.gateway.assistant.tools.requests import IncidentsWanted, OfIncident
from grayline.gateway.assistant.wording import evidence_words, headline, listed, moment, percent, period
from grayline.gateway.readmodel.troubles import impact
from grayline.model.answers import Basis
from grayline.model.changes import State
from grayline.model.evidence import Evidence, JobImpact
from grayline.model.incidents import Incident, Status
from grayline.model.names import device_name
from grayline.model.units import counted, quantity

NOT_MERGED = (Status.OPEN, Status.ACKNOWLEDGED, Status.RESOLVED)
MAX_READ = 500
_SHOWN = 5
_TIERS = {"relieve": "Now", "fix": "To fix it", "investigate": "To investigate"}


def say_headline(inquiry: Inquiry, incident: Incident | views.IncidentSummary, basis: Basis, lead: str = "") -> None:
    text, quote = headline(incident)
    inquiry.say(basis, lead + text, inquiry.of_incident(incident.id), quote=quote)


def say_impact(inquiry: Inquiry, incident: Incident, job: JobImpact) -> None:
    cited = inquiry.of_incident(incident.id), inquiry.of_job(job.id)
    if job.slowdown is None:
        inquiry.say(
            "not_measured", f"It affects job {job.id}, but too few steps were reported to say how much.", *cited
        )
        return
    cost = "" if job.gpu_hours_lost is None else f", which has cost {quantity(job.gpu_hours_lost, 'GPU-hours')}"
    inquiry.say("measured", f"During it, the steps of job {job.id} took {percent(job.slowdown)} longer{cost}.", *cited)


def say_proof(inquiry: Inquiry, incident: Incident, most: int | None = None) -> None:
    whole = inquiry.of_incident(incident.id)
    _say_evidence(inquiry, incident, incident.evidence[:most])
    inquiry.say_more(len(incident.evidence), len(incident.evidence[:most]), "of its measurements")
    for candidate in incident.candidates[:most]:
        inquiry.say("inferred", candidate.text, whole)
    for cleared in incident.ruled_out[:most]:
        proofs = [inquiry.of_evidence(incident.id, each) for each in cleared.evidence[:1]]
        inquiry.say("ruled_out", cleared.text, *(proofs or [whole]))
    for unknown in incident.not_measured:
        inquiry.say("not_measured", unknown.text, whole)


def say_first_step(inquiry: Inquiry, detail: views.IncidentDetail) -> None:
    incident = detail.incident
    for advice in incident.recommendations[:1] if incident.status.live else ():
        inquiry.say("advice", advice.text, inquiry.of_incident(incident.id))
    for change in detail.changes:
        if not change.state.ended:
            say_change(inquiry, change)
    inquiry.suggest(f"What should I do about incident {incident.id}?")
    inquiry.suggest(*(f"What shares a failure domain with {place}?" for place in incident.root_cause[:1]))
    inquiry.suggest(f"What changed before incident {incident.id}?")


async def read_incident(inquiry: Inquiry, prefix: str) -> views.IncidentDetail:
    """One that was merged is answered for by the one that it became part of."""
    detail = await inquiry.picture.incident(queries.ById(id=prefix))
    seen = {detail.incident.id}
    while (into := detail.incident.merged_into) and into not in seen:
        seen.add(into)
        detail = await inquiry.picture.incident(queries.ById(id=into))
    return detail


async def explain_incident(inquiry: Inquiry, request: OfIncident) -> None:
    detail = await read_incident(inquiry, request.incident)
    incident = detail.incident
    whole = _say_cause(inquiry, incident, request)
    for job in incident.job_impact[:_SHOWN]:
        say_impact(inquiry, incident, job)
    inquiry.say_more(len(incident.job_impact), _SHOWN, "affected jobs")
    if not incident.jobs:
        inquiry.say("measured", "No job is known to be affected.", whole)
    say_proof(inquiry, incident, _SHOWN)
    if seen := incident.acknowledged:
        inquiry.say("measured", f"Acknowledged by {seen.by} at {moment(seen.at)}", whole, quote=seen.note)
    if repeat := incident.repeat_offender:
        inquiry.say("measured", f"{repeat.place} has caused {repeat.incidents} incidents in {repeat.days} days.", whole)
    for earlier in incident.similar[:3]:
        text = f"Earlier, at {moment(earlier.opened_at)}: {earlier.kind} at {listed(earlier.root_cause)}."
        inquiry.say("measured", text, inquiry.of_incident(earlier.id))
    say_first_step(inquiry, detail)


async def get_evidence(inquiry: Inquiry, request: OfIncident) -> None:
    incident = (await read_incident(inquiry, request.incident)).incident
    whole = _say_cause(inquiry, incident, request)
    _say_evidence(inquiry, incident, incident.evidence, series=True)
    for cleared in incident.ruled_out:
        inquiry.say("ruled_out", cleared.text, whole)
        _say_evidence(inquiry, incident, cleared.evidence)
    for unknown in incident.not_measured:
        inquiry.say("not_measured", unknown.text, whole)


async def get_runbook(inquiry: Inquiry, request: OfIncident) -> None:
    detail = await read_incident(inquiry, request.incident)
    incident = detail.incident
    whole = _say_cause(inquiry, incident, request)
    if not incident.status.live:
        inquiry.say("note", "It is over, so what follows is for the repair, or for if it returns.")
    for change in detail.changes:
        if change.state is not State.ADVISED:
            say_change(inquiry, change)
    for advice in incident.recommendations:
        action = advice.action
        names = [action.kind, action.device, action.component, action.value] if action else []
        as_change = f" (as a change: {' '.join(filter(None, names))})" if action else ""
        inquiry.say("advice", f"{_TIERS[advice.tier]}: {advice.text}{as_change}", whole)
    for number, step in enumerate(incident.runbook, 1):
        inquiry.say("advice", f"Runbook step {number}: {step}", whole)
    if not (incident.recommendations or incident.runbook):
        inquiry.say("note", "It comes with no recommendation and no runbook.")


async def find_incidents(inquiry: Inquiry, wanted: IncidentsWanted) -> tuple[list[views.IncidentSummary], bool]:
    """Live ones first, by impact; and whether there are more than were read."""
    labels = {part: (value,) for part in ("site", "plane", "rail", "rack", "job") if (value := getattr(wanted, part))}
    query = queries.IncidentQuery(
        live=wanted.live,
        status=NOT_MERGED,
        kind=wanted.kinds,
        severity=(wanted.severity,) if wanted.severity else (),
        device=(glob.escape(device_name(wanted.device)),) if wanted.device else (),
        component=(glob.escape(wanted.component),) if wanted.component else (),
        live_since=wanted.since,
        until=wanted.until,
        limit=MAX_READ,
        **labels,  # type: ignore[arg-type]
    )
    page = await inquiry.picture.incidents(query)
    found = sorted(page.incidents, key=lambda each: (each.status.live, impact(each)), reverse=True)
    return found, page.next_cursor is not None


async def list_incidents(inquiry: Inquiry, wanted: IncidentsWanted) -> None:
    found, more = await find_incidents(inquiry, wanted)
    say_incidents(inquiry, found[: wanted.limit])
    parts = ("job", "device", "component", "site", "plane", "rail", "rack", "severity")
    scope = [f"{part} {value}" for part in parts if (value := getattr(wanted, part))]
    scope += [f"kind {' or '.join(wanted.kinds)}"] if wanted.kinds else []
    now = (await inquiry.overview()).now
    when = f" {period(wanted.since, wanted.until or now)}" if wanted.since else ""
    when = when or (f" up to {moment(wanted.until)}" if wanted.until else "")
    count = counted(len(found), "live incident" if wanted.live else "incident")
    count = f"Over {count}" if more else count.replace("0 ", "No ", not found)
    shown = f"; these are the {wanted.limit} of most impact" if len(found) > wanted.limit else ""
    lost = [each.gpu_hours_lost for each in found if each.gpu_hours_lost is not None]
    shown += f"; they have cost {quantity(sum(lost), 'GPU-hours')} in all" if lost else ""
    inquiry.say(
        "measured", f"{count} on record{' for ' * bool(scope)}{', '.join(scope)}{when}{shown}.", inquiry.of_overview()
    )
    await say_blind_spots(inquiry, every=not found)


def say_incidents(inquiry: Inquiry, incidents: Iterable[views.IncidentSummary]) -> None:
    for number, incident in enumerate(incidents):
        text, quote = headline(incident)
        jobs = f", affecting job {listed(incident.jobs, 5)}" if incident.jobs else ""
        inquiry.say("cause", text + jobs, inquiry.of_incident(incident.id), quote=quote)
        if number == 0:
            inquiry.suggest(f"Explain incident {incident.id}", f"What should I do about incident {incident.id}?")


async def say_blind_spots(inquiry: Inquiry, *, every: bool) -> None:
    """Old telemetry undermines any answer. The rest matter when the answer is that nothing was found."""
    say_spots(inquiry, [spot for spot in (await inquiry.overview()).blind_spots if every or spot.kind == "stale"])


def say_spots(inquiry: Inquiry, spots: list[views.BlindSpot]) -> None:
    for spot in spots:
        examples = f" Among them: {listed(spot.examples)}." if spot.examples else ""
        inquiry.say("not_measured", spot.text + examples, inquiry.of_overview())


def _say_cause(inquiry: Inquiry, incident: Incident, request: OfIncident) -> int:
    say_headline(inquiry, incident, "cause")
    if not incident.id.startswith(request.incident):
        inquiry.say("note", f"Incident {request.incident} was merged into this one.")
    return inquiry.of_incident(incident.id)


def _say_evidence(inquiry: Inquiry, incident: Incident, evidence: list[Evidence], *, series: bool = False) -> None:
    for each in evidence:
        text, quote = evidence_words(each)
        inquiry.say("measured", text, inquiry.of_evidence(incident.id, each, series=series), quote=quote)
