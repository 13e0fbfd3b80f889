"""Why a job slowed, stalled or failed in an interval."""

from datetime import UTC, datetime, timedelta

from grayline.gateway import queries, views
from grayline.gateway.assistant.inquiry import Inquiry
from grayline.gateway.assistant.tools import incidents
from grayline.gateway.assistant.tools.pace import SLOW, Pace, Stretch, pace_of
from grayline.gateway.assistant.tools.requests import IncidentsWanted, JobDuring
from grayline.gateway.assistant.wording import moment, percent, period
from grayline.model.evidence import JobImpact
from grayline.model.incidents import Incident
from grayline.model.kinds import Kind, Severity
from grayline.model.units import counted, quantity

LOOK_BACK = timedelta(hours=24)
# A job whose steps grew by less than this during a fault was exposed to it, and not measurably slowed.
MEASURABLE = 0.02
# These say that the job suffers, and are raised only while nothing else explains it.
_SYMPTOMS = (Kind.JOB_SLOWDOWN, Kind.JOB_STALLED, Kind.JOB_FAILED)
_SELDOM_SLOWING = (Kind.HOST_HARDWARE, Kind.SSD_WEAR, Kind.VERSION_DRIFT, Kind.RARE_LOG, Kind.TELEMETRY_GAP)
# Below this share, pauses and marks are those of any busy fabric.
_NOTABLE = 0.02
_SHOWN = 4


async def job_during(inquiry: Inquiry, request: JobDuring) -> views.JobDetail:
    """By default, the last day of its run."""
    latest = await inquiry.picture.job(queries.JobQuery(id=request.job, until=request.until))
    end = min(latest.until, latest.job.ended_at or latest.until)
    since = request.since or min(end, max(latest.job.started_at, end - LOOK_BACK))
    return await inquiry.picture.job(queries.JobQuery(id=request.job, since=since, until=max(since, latest.until)))


def _impact_on(job: str, incident: Incident) -> JobImpact:
    return next((each for each in incident.job_impact if each.id == job), JobImpact(job))


def _over_at(incident: Incident) -> datetime:
    return incident.resolved_at or datetime.max.replace(tzinfo=UTC)


def _overlaps(incident: Incident, stretch: Stretch) -> bool:
    return stretch.since <= _over_at(incident) and incident.started_at <= stretch.until


def _is_cause(job: views.JobSummary, incident: Incident, pace: Pace) -> bool:
    """Whether the job was seen to suffer while it lasted."""
    slowdown = _impact_on(job.id, incident).slowdown
    over_at = _over_at(incident)
    slowed = any(_overlaps(incident, each) for each in pace.slow) or pace.stumbled(incident.started_at, over_at)
    died = job.ended_at is not None and job.state == "failed" and job.ended_at <= over_at
    # With no steps to go by, it depends on the kind.
    costly = incident.kind not in _SELDOM_SLOWING if slowdown is None else slowdown >= MEASURABLE
    suffered = incident.kind in _SYMPTOMS or slowed or died or costly
    return suffered and (incident.severity is not Severity.INFO or incident.change_id is not None)


async def ranked_incidents(inquiry: Inquiry, detail: views.JobDetail) -> list[tuple[Incident, bool]]:
    """Those that name the job, each with whether it is shown to be a cause. The likeliest answer is first."""
    job, pace = detail.job, pace_of(detail.series)
    during = queries.IncidentQuery(
        job=(job.id,), status=incidents.NOT_MERGED, live_since=detail.since, until=detail.until, limit=100
    )
    found = [(each, _is_cause(job, each, pace)) for each in (await inquiry.picture.full_incidents(during)).incidents]

    def weight(item: tuple[Incident, bool]) -> tuple[object, ...]:
        incident, is_cause = item
        to_the_end = _over_at(incident) >= detail.until
        slowdown = _impact_on(job.id, incident).slowdown
        cost = round(MEASURABLE if slowdown is None else slowdown, 1)
        return is_cause, to_the_end, bool(incident.root_cause), incident.severity.rank, cost, incident.started_at

    return sorted(found, key=weight, reverse=True)


async def why_job_slowed(inquiry: Inquiry, request: JobDuring) -> None:
    detail = await job_during(inquiry, request)
    job, pace = detail.job, pace_of(detail.series)
    if detail.until < job.started_at or (job.ended_at and detail.since > job.ended_at):
        ran = period(job.started_at, job.ended_at) if job.ended_at else f"since {moment(job.started_at)}"
        text = f"Job {job.id} was not seen running {period(detail.since, detail.until)}; it was seen {ran}."
        inquiry.say("not_measured", text, inquiry.of_job(job.id))
        inquiry.suggest(f"Why did job {job.id} slow down?")
        return
    ranked = await ranked_incidents(inquiry, detail)
    causes = [incident for incident, is_cause in ranked if is_cause]
    riddles = [each for each in pace.slow if not any(_overlaps(cause, each) for cause in causes)]
    riddle = max(riddles, key=lambda each: each.until, default=None)
    # An old cause must not pass for that of a later slowdown.
    outdated = riddle is not None and all(_over_at(cause) < riddle.since for cause in causes)
    leading = bool(causes or (ranked and ranked[0][0].severity is not Severity.INFO)) and not outdated
    if not leading:
        _say_unexplained(inquiry, detail, pace, riddle)
    for incident, is_cause in ranked[:_SHOWN]:
        _say_incident(inquiry, job, incident, is_cause=is_cause)
    inquiry.say_more(len(ranked), _SHOWN, "incidents that name this job")
    if leading and (riddle or not causes):
        _say_unexplained(inquiry, detail, pace, riddle)
    if riddle or not any(cause.root_cause for cause in causes):
        await _say_bystanders(inquiry, detail)
    _say_series(inquiry, detail, pace)
    if leading:
        incidents.say_proof(inquiry, ranked[0][0], _SHOWN)
        incidents.say_first_step(inquiry, await incidents.read_incident(inquiry, ranked[0][0].id))
    inquiry.suggest(f"What changed for job {job.id}?")
    await incidents.say_blind_spots(inquiry, every=bool(riddle or not causes))


def _say_incident(inquiry: Inquiry, job: views.JobSummary, incident: Incident, *, is_cause: bool) -> None:
    source, impact = inquiry.of_incident(incident.id), _impact_on(job.id, incident)
    incidents.say_headline(inquiry, incident, "cause" if is_cause else "suspect")
    if not is_cause:
        text = f"Incident {incident.id} touches job {job.id}, but is not shown to have slowed it."
        inquiry.say("measured", text, source, inquiry.of_job(job.id))
    elif not incident.root_cause:
        inquiry.say("not_measured", "No component was found at fault for it.", source)
    # Beside a job's death, a small or unknown slowdown is no news.
    if job.state == "failed":
        worth_saying = (impact.slowdown or 0) >= SLOW
    else:
        worth_saying = impact.slowdown is None or impact.slowdown >= MEASURABLE
    if worth_saying:
        incidents.say_impact(inquiry, incident, impact)


def _say_unexplained(inquiry: Inquiry, detail: views.JobDetail, pace: Pace, riddle: Stretch | None) -> None:
    job, when = detail.job, period(detail.since, detail.until)
    source = inquiry.of_job(job.id)
    if riddle:
        when = period(riddle.since, riddle.until)
        inquiry.say("not_measured", f"I do not know why job {job.id} slowed {when}: no incident explains it.", source)
    elif pace.whole:
        inquiry.say("measured", f"Job {job.id} shows no lasting slowdown {when}.", source)
    else:
        lack = "its usual step time is not yet known" if pace.reported else "no step time was reported"
        inquiry.say("not_measured", f"I cannot tell whether job {job.id} slowed {when}: {lack}.", source)


async def _say_bystanders(inquiry: Inquiry, detail: views.JobDetail) -> None:
    """Faults on its hosts and leaves that no diagnosis ties to the job."""
    own = {name for each in detail.placement for name in (each.host, *each.leaves)}
    found, _ = await incidents.find_incidents(inquiry, IncidentsWanted(since=detail.since, until=detail.until))
    near = [
        each
        for each in found
        if not each.jobs and each.severity is not Severity.INFO and any(it.device in own for it in each.root_cause)
    ]
    for incident in near[:_SHOWN]:
        incidents.say_headline(inquiry, incident, "suspect", "On its hosts or leaves, but not tied to it: ")
    inquiry.say_more(len(near), _SHOWN, "incidents on its hosts or leaves")


def _say_series(inquiry: Inquiry, detail: views.JobDetail, pace: Pace) -> None:
    job, source = detail.job, inquiry.of_job(detail.job.id)
    if job.ended_at and job.ended_at <= detail.until:
        inquiry.say("measured", f"Job {job.id} ended at {moment(job.ended_at)} ({job.state}).", source)
    for each in pace.slow[:2] or filter(None, [pace.whole]):
        steps = f"{quantity(each.step_seconds, 'seconds')} against the usual {quantity(each.usual_seconds, 'seconds')}"
        inquiry.say("measured", f"Its median step {period(each.since, each.until)} took {steps}.", source)
    if pace.spikes and not pace.slow:
        slow = sum(slow for _, slow in pace.samples)
        text = f"{slow} of {counted(len(pace.samples), 'sampled step')} ran long, never many in a row."
        inquiry.say("measured", f"{text} A checkpoint does that, and so does a fault that comes and goes.", source)
    paused = max(detail.series, key=lambda point: point.paused or 0, default=None)
    if paused and paused.paused and paused.paused >= _NOTABLE:
        text = f"Pauses on its paths peaked at {percent(paused.paused)} of the time, at {paused.paused_at}"
        inquiry.say("measured", f"{text}, {moment(paused.time)}.", source)
    marked = max(detail.series, key=lambda point: point.marked or 0, default=None)
    if marked and marked.marked and marked.marked >= _NOTABLE:
        text = f"ECN marks on its paths peaked at {percent(marked.marked)} of packets, at {marked.marked_at}"
        inquiry.say("measured", f"{text}, {moment(marked.time)}.", source)
