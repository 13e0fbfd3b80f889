"""How a finding becomes an incident, and how later findings revise it."""

import hashlib

import msgspec

from grayline.model.clock import MINUTE, to_datetime, to_millis
from grayline.model.evidence import JobImpact
from grayline.model.findings import Diagnosis, Finding
from grayline.model.incidents import Incident, Status

# Figures that merely drift, such as evidence and GPU-hours, are published no more often than this.
REFRESH_EVERY = MINUTE


def incident_id(finding: Finding, tick: int) -> str:
    cause = " ".join(map(str, finding.root_cause)) or " ".join(finding.subjects)
    return hashlib.sha256(f"{finding.kind} {cause} {tick}".encode()).hexdigest()[:16]


def opened(finding: Finding, tick: int, change_id: str | None) -> Incident:
    now = to_datetime(tick)
    return Incident(
        **{name: getattr(finding, name) for name in Diagnosis.__struct_fields__},
        id=incident_id(finding, tick),
        revision=1,
        status=Status.OPEN,
        opened_at=now,
        updated_at=now,
        jobs=[job.id for job in finding.job_impact],
        change_id=change_id,
    )


def next_revision(incident: Incident, tick: int, **changes: object) -> Incident:
    return msgspec.structs.replace(incident, revision=incident.revision + 1, updated_at=to_datetime(tick), **changes)


def revised(incident: Incident, finding: Finding, tick: int) -> Incident | None:
    """The incident brought up to date, or None if nothing is worth publishing yet.

    Severity, the start, the jobs and the event count never shrink: they tell the worst of the whole incident.
    """
    impact = {job.id: job for job in incident.job_impact}
    impact |= {job.id: _worse(job, impact.get(job.id, job)) for job in finding.job_impact}
    changes = {name: getattr(finding, name) for name in Diagnosis.__struct_fields__} | {
        "severity": max(incident.severity, finding.severity, key=lambda severity: severity.rank),
        "started_at": min(incident.started_at, finding.started_at),
        "event_count": max(incident.event_count, finding.event_count),
        "job_impact": [impact[job] for job in sorted(impact)],
        "jobs": sorted(impact),
        "status": incident.status if incident.status.live else Status.OPEN,
        "resolved_at": None,
    }
    update = next_revision(incident, tick, **changes)
    if _headline(update) != _headline(incident):
        return update
    age, quiet_for = tick - to_millis(incident.opened_at), tick - to_millis(incident.updated_at)
    drifted = (update.event_count, update.job_impact) != (incident.event_count, incident.job_impact)
    # The older an incident, the less often its figures are worth a revision.
    return update if drifted and quiet_for >= max(REFRESH_EVERY, age // 10) else None


def _headline(incident: Incident) -> object:
    actions = [each.action for each in incident.recommendations if each.action]
    return (
        incident.kind,
        incident.severity,
        incident.status,
        incident.root_cause,
        incident.jobs,
        incident.summary,
        actions,
    )


def _worse(new: JobImpact, old: JobImpact) -> JobImpact:
    def highest(*figures: float | None) -> float | None:
        return max((figure for figure in figures if figure is not None), default=None)

    lost = highest(new.gpu_hours_lost, old.gpu_hours_lost)
    slowdown = old.slowdown if new.slowdown is None or lost != new.gpu_hours_lost else new.slowdown
    return msgspec.structs.replace(new, slowdown=slowdown, gpu_hours_lost=lost)
