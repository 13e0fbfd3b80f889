"""Writes a selected hypothesis up as a finding."""

from collections.abc import Sequence
from functools import lru_cache
from math import log1p

from grayline.model.clock import to_datetime
from grayline.model.incidents.evidence import Cable, Candidate, Evidence, JobImpact, Recommendation
from grayline.model.incidents.findings import Confidence, Finding, Recovered
from grayline.model.incidents.kinds import Severity
from grayline.model.names import Place
from grayline.model.telemetry.digests import AT_THRESHOLD, CERTAIN
from grayline.processor.diagnose import evidence
from grayline.processor.diagnose.blame import impact_on
from grayline.processor.diagnose.history import PastFault
from grayline.processor.diagnose.hypothesis import Hypothesis
from grayline.processor.diagnose.naming import domain_of, name_of
from grayline.processor.diagnose.scheduler_evidence import scheduler_evidence
from grayline.processor.faults.playbooks import playbook
from grayline.processor.state.fabric import Fabric
from grayline.processor.state.slowdowns import SLOW
from grayline.processor.state.store import Sample

MAX_CABLES = 64
MAX_JOBS_WITH_STEPS = 2
MAX_RUNNERS_UP = 3
MAX_SERIES_KEPT, MAX_RECOVERY_EVIDENCE = 24, 4
MAX_SIGNS_WEIGHED = 16


def finding_of(cause: Hypothesis, past: PastFault, confidence: Confidence, runners_up: Sequence[Hypothesis]) -> Finding:
    fabric, book, named = cause.fabric, playbook(cause.kind), name_of(cause.cause) or "the cause"
    advice = book.causes.get(cause.advice, book)
    hurt = [job for job, charge in sorted(past.charges.items()) if charge.lasting]
    step_times = [each for job in hurt[:MAX_JOBS_WITH_STEPS] if (each := evidence.of_step_time(fabric, job))]
    running = any(run.ended_at is None or run.job.state == "failed" for run in cause.jobs)
    urgent = cause.severity is Severity.WARNING and (hurt or (cause.hard and running)) and cause.disrupts
    others = [
        Candidate(f"It is {each.kind.replace('_', ' ')} at {name_of(each.cause) or 'no one place'}.", each.cause)
        for each in runners_up[:MAX_RUNNERS_UP]
    ]
    strengths = sorted((each.now for each in cause.symptoms()), reverse=True)[:MAX_SIGNS_WEIGHED]
    # A fault that is clearing is not at its worst, however its jobs still fare.
    if any(each >= AT_THRESHOLD for each in strengths):
        strengths += [_lag(fabric, job) for job in hurt[:MAX_JOBS_WITH_STEPS]]
    return Finding(
        kind=cause.kind,
        severity=Severity.CRITICAL if urgent else cause.severity,
        summary=cause.summary,
        team=cause.team,
        started_at=to_datetime(cause.since),
        last_sign_at=to_datetime(cause.last_sign) if cause.last_sign else None,
        root_cause=cause.cause,
        ranks=cause.ranks,
        confidence=confidence,
        event_count=max(cause.events + sum(map(len, cause.explained.values())), 1),
        evidence=[
            *(_written(fabric, fact, past) for fact in cause.shown),
            *step_times,
            *cause.corroboration,
            *scheduler_evidence(fabric, cause.cause),
        ],
        ruled_out=cause.ruled_out,
        not_measured=cause.not_measured,
        candidates=cause.candidates + others,
        recommendations=cause.actions
        + [
            Recommendation(tier, text.replace("{cause}", named))
            for tier, texts in advice.recommendations.items()
            for text in texts
        ],
        runbook=[step.replace("{cause}", named) for step in advice.runbook],
        job_impact=_impacts(fabric, past) + cause.unscheduled,
        domain=domain_of(fabric, cause.cause),
        topology=_cables(cause),
        fingerprints=cause.fingerprints,
        strength=round(sum(map(log1p, strengths)) * 2**cause.proofs, 3),
    )


def _lag(fabric: Fabric, job: str) -> float:
    """How badly the job fares just now, as a strength."""
    progress = fabric.progress.jobs.get(job)
    if progress is None or not (progress.slowdowns.shifts or progress.quiet):
        return 0
    if progress.quiet:
        return CERTAIN
    # A step that holds a checkpoint is no worse a moment.
    latest = min(progress.slowdowns.readings[-1][1], progress.slowdowns.shifts[-1].size)
    return min(AT_THRESHOLD * max(latest, 0) / SLOW, CERTAIN)


def _impacts(fabric: Fabric, past: PastFault) -> list[JobImpact]:
    runs = (fabric.jobs.runs[job] for job in past.jobs if job in fabric.jobs.runs)
    return [impact_on(fabric, run, past.charges.get(run.job.id), past.since if past.pages else None) for run in runs]


def _written(fabric: Fabric, fact: Sample | Evidence, past: PastFault) -> Evidence:
    if isinstance(fact, Evidence):
        return fact
    kept = [baseline for place, metric, baseline in past.shown if (place, metric) == fact[:2]]
    if not kept and len(past.shown) < MAX_SERIES_KEPT:
        past.shown.append((fact.place, fact.metric, fact.baseline))
    return evidence.beside_peers(fabric, fact._replace(baseline=kept[0]) if kept else fact)


def recovery_of(fabric: Fabric, fingerprint: str, past: PastFault) -> Recovered:
    samples = (
        sample._replace(baseline=baseline)
        for place, metric, baseline in past.shown
        if (sample := fabric.series.current(place, metric))
    )
    shown = [evidence.beside_peers(fabric, sample) for sample in samples][:MAX_RECOVERY_EVIDENCE]
    return Recovered(fingerprint, shown, _impacts(fabric, past))


def _cables(cause: Hypothesis) -> list[Cable]:
    """The cause's own cables first, then the others on its devices."""
    places, devices = set(cause.cause), dict.fromkeys(place.device for place in cause.cause)
    cables = [cable for device in devices for cable in cause.fabric.graph.cables(device)]
    cables.sort(key=lambda cable: cable[0] not in places)
    # Each is listed from both of its ends at most.
    return list(_distinct(tuple(cables[: 2 * MAX_CABLES])))


@lru_cache(maxsize=512)
def _distinct(cables: tuple[tuple[Place, Place], ...]) -> tuple[Cable, ...]:
    """A standing fault shows the same ones in tick after tick."""
    ordered = (Cable(far, near) if far < near else Cable(near, far) for near, far in cables)
    return tuple(dict.fromkeys(ordered))[:MAX_CABLES]
