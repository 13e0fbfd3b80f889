"""The life of a change. Each function returns the next snapshot, or the one it was given if nothing happens."""

import hashlib
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from grayline.model.changes import SYSTEM, Approval, Cause, Change, Decision, DecisionError, NotAllowedError, State
from grayline.model.clock import MINUTE, SECOND, to_datetime, to_millis
from grayline.model.evidence import Action
from grayline.model.incidents import Incident
from grayline.model.pushes import Outcome, PushResult
from grayline.model.topology import TopologyView
from grayline.remediation.actions import ACTIONS
from grayline.remediation.guards import Situation, Verdict, judge

# How long a proposal waits for a passing objection to pass. An incident cannot ask again; a person can.
INCIDENT_PATIENCE = 24 * 60 * MINUTE
PERSON_PATIENCE = 5 * MINUTE

TRANSITIONS = {
    State.PROPOSED: {State.DENIED, State.AWAITING_APPROVAL, State.CANCELLED},
    State.AWAITING_APPROVAL: {State.APPROVED, State.REJECTED, State.EXPIRED, State.CANCELLED},
    State.APPROVED: {State.APPLYING, State.DENIED, State.REJECTED, State.EXPIRED, State.CANCELLED},
    # Back to approved only when the actuator vouches that nothing was pushed and nothing still can be.
    State.APPLYING: {State.VERIFYING, State.FAILED, State.APPROVED},
    State.VERIFYING: {State.DONE, State.ROLLED_BACK, State.FAILED},
}


def _move(change: Change, state: State, reason: str, now: int, **fields: Any) -> Change:
    if state is not change.state and state not in TRANSITIONS.get(change.state, ()):
        raise ValueError(f"change {change.id} cannot go from {change.state} to {state}")
    return replace(
        change, state=state, reason=reason, revision=change.revision + 1, updated_at=to_datetime(now), **fields
    )


def _reached(moment: datetime | None, now: int, after: int = 0) -> bool:
    return moment is None or now >= to_millis(moment) + after


def wait(change: Change, cause: str, now: int) -> Change:
    reason = f"waiting: {cause}"
    return change if change.reason == reason else _move(change, change.state, reason, now)


def _new(origin: list[str], action: Action, by: str, now: int, **fields: Any) -> Change:
    identity = msgspec.json.encode([*origin, action.kind, action.device, action.component])
    return Change(
        id=f"chg-{hashlib.sha256(identity).hexdigest()[:12]}",
        revision=1,
        state=State.PROPOSED,
        action=action,
        proposed_by=by,
        created_at=to_datetime(now),
        updated_at=to_datetime(now),
        **fields,
    )


def recommended(incident: Incident) -> Action | None:
    """The action that an incident stands behind now. The effects of our own changes recommend nothing."""
    if not incident.status.live or incident.change_id is not None:
        return None
    return next((advice.action for advice in incident.recommendations if advice.action), None)


def propose_for_incident(incident: Incident, now: int) -> Change | None:
    """Nothing while the incident is muted. A change that was offered before a silence stays on offer."""
    if incident.muted is not None or (action := recommended(incident)) is None:
        return None
    cause = Cause(
        incident_id=incident.id,
        kind=incident.kind,
        severity=incident.severity,
        summary=incident.summary,
        started_at=incident.started_at,
    )
    return _new(["incident", incident.id], action, SYSTEM, now, cause=cause, reason=f"recommended by {incident.id}")


def propose_for_person(person: str, request_id: str, action: Action, note: str, now: int) -> Change:
    return _new(["person", person, request_id], action, person, now, note=note, reason=note or f"asked by {person}")


def follow_incident(change: Change, incident: Incident, now: int) -> Change:
    """Cancels a change that its incident no longer asks for, unless the push has begun."""
    if not change.state.pending or recommended(incident) == change.action:
        return change
    what = "no longer recommends this" if incident.status.live else f"is {incident.status}"
    return _move(change, State.CANCELLED, f"incident {incident.id} {what}", now)


def _findings(verdict: Verdict) -> dict[str, Any]:
    return {
        "plan": verdict.plan,
        "plan_hash": verdict.plan.digest() if verdict.plan else "",
        "capacity": verdict.capacity,
        "jobs": verdict.jobs,
        "rule": verdict.rule.name if verdict.rule else "",
        "dry_run": verdict.dry_run,
    }


def review(change: Change, situation: Situation) -> Change:
    """Offers a proposal for approval, denies it, or lets it wait for an objection to pass."""
    if change.state is not State.PROPOSED:
        return change
    now, verdict = situation.now, judge(change, situation)
    patience = INCIDENT_PATIENCE if change.cause else PERSON_PATIENCE
    if verdict.passing and not _reached(change.created_at, now, patience):
        return wait(change, verdict.objection, now)
    if verdict.objection or verdict.rule is None or situation.policy is None:
        return _move(change, State.DENIED, verdict.objection, now, **_findings(verdict))
    return _move(
        change,
        State.AWAITING_APPROVAL,
        f"allowed by rule {verdict.rule.name}",
        now,
        approvers=[name for name in verdict.rule.approvers if name != change.proposed_by],
        expires_at=to_datetime(now + situation.policy.approval_seconds * SECOND),
        **_findings(verdict),
    )


def decide(change: Change, decision: Decision, now: int) -> Change:
    """Applies a person's decision. Repeating one that already holds changes nothing."""
    person = decision.person
    withdrawing = not decision.approve and person == change.proposed_by
    if not (change.approvers or withdrawing):
        raise DecisionError(f"change {change.id} is not awaiting approval: {change.reason}")
    if decision.approve and person == change.proposed_by:
        raise NotAllowedError(f"{person} proposed this change and may not approve it")
    if person not in (*change.approvers, change.proposed_by):
        raise NotAllowedError(f"{person} is not an approver under rule {change.rule}")
    if decision.plan_hash != change.plan_hash:
        raise DecisionError("the decision is about a different plan")
    note = f": {decision.note}" if decision.note else ""
    if not decision.approve:
        return _reject(change, f"rejected by {person}{note}", now)
    if change.approvals and (not change.state.ended or change.state is State.DONE):
        return change
    if change.state is not State.AWAITING_APPROVAL:
        raise DecisionError(f"change {change.id} is {change.state}: {change.reason}")
    if _reached(change.expires_at, now):
        raise DecisionError(f"the time to approve change {change.id} has run out")
    approval = Approval(by=person, at=to_datetime(now), plan_hash=decision.plan_hash)
    return _move(change, State.APPROVED, f"approved by {person}{note}", now, approvals=[approval])


def _reject(change: Change, reason: str, now: int) -> Change:
    if change.state is State.REJECTED:
        return change
    if not change.state.pending:
        raise DecisionError(f"it is too late to reject change {change.id}: it is {change.state}")
    return _move(change, State.REJECTED, reason, now)


def expire(change: Change, now: int) -> Change:
    if change.state not in (State.AWAITING_APPROVAL, State.APPROVED) or not _reached(change.expires_at, now):
        return change
    if change.state is State.AWAITING_APPROVAL:
        return _move(change, State.EXPIRED, "nobody approved it in time", now)
    return _move(change, State.EXPIRED, f"the approval ran out before the push ({change.reason})", now)


def _approval_fault(change: Change, verdict: Verdict) -> str:
    if not (change.approvals and change.plan and verdict.plan and verdict.rule):
        return "it has no approval"
    for approval in change.approvals:
        if not approval.plan_hash == change.plan.digest() == verdict.plan.digest():
            return "the plan is no longer the one that was approved"
        if approval.by not in verdict.rule.approvers:
            return f"{approval.by} is no longer an approver under rule {verdict.rule.name}"
    return ""


def begin_push(change: Change, situation: Situation) -> Change:
    """Runs policy and guards again. Storing the `applying` snapshot is what reserves the link's capacity."""
    now = situation.now
    change = expire(change, now)
    if change.state is not State.APPROVED:
        return change
    verdict = judge(change, situation)
    if verdict.passing:
        return wait(change, verdict.objection, now)
    capacity = verdict.capacity or change.capacity
    if objection := verdict.objection or _approval_fault(change, verdict):
        reason = f"before the push: {objection}"
        return _move(change, State.DENIED, reason, now, capacity=capacity, dry_run=verdict.dry_run)
    reason = "policy and guards passed again"
    return _move(change, State.APPLYING, reason, now, capacity=capacity, push_started_at=to_datetime(now), applied=None)


def record_push(change: Change, result: PushResult, now: int, give_up_at: int) -> Change:
    if change.state is not State.APPLYING:
        return change
    if result.outcome is Outcome.APPLIED:
        return _move(change, State.VERIFYING, result.detail, now, applied=True)
    if result.outcome is Outcome.NOT_APPLIED:
        return _move(change, State.FAILED, result.detail, now, applied=False)
    if result.outcome is Outcome.NOT_STARTED:
        return _move(change, State.APPROVED, result.detail, now, applied=False, push_started_at=None)
    if now >= give_up_at:
        reason = f"whether the push took effect is not known ({result.detail}): check {change.place} by hand"
        return _move(change, State.FAILED, reason, now)
    return change


def verify(change: Change, view: TopologyView, now: int, give_up_at: int) -> Change:
    """Done once telemetry from after the push shows the new state. Missing telemetry verifies nothing."""
    if change.state is not State.VERIFYING:
        return change
    action, device, port = ACTIONS[change.action.kind], view.devices.get(change.action.device), view.port(change.place)
    measured = device is not None and device.reporting and _reached(change.push_started_at, view.tick)
    if measured and port and action.shown_by(port):
        link = "up" if port.up else "not up"
        return _move(change, State.DONE, f"telemetry shows {change.place} {action.result} and its link {link}", now)
    if now < give_up_at:
        return change
    problem = f"telemetry does not show it {action.result}" if measured else "no telemetry came to confirm it"
    return _move(change, State.FAILED, f"{change.place} was changed, but {problem}; the change was not undone", now)
