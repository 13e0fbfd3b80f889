"""The verdict on a change: the built-in guards and the policy, at proposal and again before the push."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from grayline.assurance.capacity import PortClass, classify, jobs_behind, uplink_capacity, uplink_end, uplinks
from grayline.model.changes import Capacity, Change, Plan, State
from grayline.model.clock import MINUTE, SECOND, to_millis
from grayline.model.topology import DeviceView, PortView, TopologyView
from grayline.remediation.actions import ACTIONS, PortAction
from grayline.remediation.policy import ConditionError, DeviceFacts, IncidentFacts, Policy, PortFacts, Rule, Subject

# How long the link of a failed push counts as gone although telemetry shows it up.
DOUBT = 60 * MINUTE

_PORT_CLASSES = {
    "fabric": "a fabric port",
    "host": "host-facing",
    "management": "a management port",
    "unknown": "cabled to something unknown",
}


@dataclass(frozen=True, kw_only=True)
class Situation:
    """Everything that a verdict depends on, other than the change itself."""

    now: int
    view: TopologyView
    policy: Policy | None
    # Set while the policy file is unusable.
    policy_error: str = ""
    # The changes that are open, or ended within `DOUBT` of the view's tick.
    changes: Sequence[Change] = ()


class Verdict(msgspec.Struct, kw_only=True):
    """As much as was worked out before the first objection, if there was one."""

    objection: str = ""
    # The objection may go away by itself, so the change waits instead of being denied.
    passing: bool = False
    dry_run: bool = False
    plan: Plan | None = None
    capacity: list[Capacity] = []
    jobs: list[str] = []
    rule: Rule | None = None


class _ObjectionError(Exception):
    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing


def judge(change: Change, situation: Situation) -> Verdict:
    verdict = Verdict()
    try:
        _examine(change, situation, verdict)
    except _ObjectionError as objection:
        verdict.objection, verdict.passing = str(objection), objection.passing
    except ConditionError as error:
        verdict.objection = str(error)
    return verdict


def _examine(change: Change, situation: Situation, verdict: Verdict) -> None:
    policy, view = situation.policy, situation.view
    if situation.policy_error:
        raise _ObjectionError(f"the policy is unusable: {situation.policy_error}", passing=True)
    if policy is None:
        raise _ObjectionError("no policy is configured, so no change is allowed")
    if (action := ACTIONS.get(change.action.kind)) is None:
        raise _ObjectionError(f"there is no action named {change.action.kind}")
    _require_fresh_topology(change, situation, policy)
    device, port = _locate(change, view, action)
    verdict.plan = action.plan(device, port)
    _require_link_free(change, verdict.plan, situation.changes)

    port_class = classify(view, device, port)
    _measure_impact(change, situation, action, device, port, verdict)
    verdict.rule = _require_rule(change, policy, _subject(change, view, device, port, verdict), port_class)
    if action.removes_link:
        _require_capacity(port_class, verdict.capacity, policy.guards.min_uplink_share)
    if policy.dry_run:
        verdict.dry_run = True
        raise _ObjectionError(f"dry run: rule {verdict.rule.name} would allow this, but the policy is not switched on")


def _require_fresh_topology(change: Change, situation: Situation, policy: Policy) -> None:
    tick, limit = situation.view.tick, policy.guards.max_topology_age_seconds
    if tick == 0:
        raise _ObjectionError("the topology has not loaded yet", passing=True)
    if abs(situation.now - tick) > limit * SECOND:
        raise _ObjectionError(f"the topology is more than {limit} s away from the clock", passing=True)
    if change.cause and tick < to_millis(change.cause.started_at):
        raise _ObjectionError("the topology is older than the incident", passing=True)


def _locate(change: Change, view: TopologyView, action: PortAction) -> tuple[DeviceView, PortView]:
    # What an incident names exists, and the view will learn of it. What a person names may be a typing error.
    will_appear = change.cause is not None
    device, port = view.devices.get(change.action.device), view.port(change.place)
    if device is None:
        raise _ObjectionError(f"the topology has no device {change.action.device}", passing=will_appear)
    if not device.reporting:
        raise _ObjectionError(f"{device.name} is not reporting", passing=True)
    if not device.os:
        raise _ObjectionError(f"the platform of {device.name} is not known: give its os in the inventory", passing=True)
    if device.os not in action.platforms:
        raise _ObjectionError(f"{change.action.kind} is not supported on {device.os}, which {device.name} runs")
    if port is None:
        raise _ObjectionError(f"the topology has no port {change.place}", passing=will_appear)
    if port.enabled is None:
        raise _ObjectionError(f"telemetry does not say whether {change.place} is enabled", passing=True)
    if not action.needed(port):
        raise _ObjectionError(f"{change.place} is already {action.result}")
    return device, port


def _require_link_free(change: Change, plan: Plan, changes: Sequence[Change]) -> None:
    for other in changes:
        if other.id == change.id or other.state.ended or other.state is State.PROPOSED:
            continue
        if {change.place, plan.peer}.isdisjoint(other.places):
            continue
        if other.state.in_flight or change.state is State.PROPOSED:
            passing = other.state.in_flight or change.cause is not None
            raise _ObjectionError(f"change {other.id} is already open on this link", passing=passing)


def _holds_capacity(change: Change, tick: int) -> bool:
    """Whether a change has taken, or may have taken, a link that a view at `tick` still shows."""
    action = ACTIONS.get(change.action.kind)
    if change.applied is False or (action is not None and not action.removes_link):
        return False
    lasts = DOUBT if change.state is State.FAILED else 0
    return change.state.in_flight or tick < to_millis(change.updated_at) + lasts


def _measure_impact(
    change: Change, situation: Situation, action: PortAction, device: DeviceView, port: PortView, verdict: Verdict
) -> None:
    view = situation.view
    port_class = classify(view, device, port)
    if port_class == "host" and port.peer:
        verdict.jobs = jobs_behind(view, view.devices[port.peer.device])
    if port_class != "fabric":
        return
    end = uplink_end(view, device, port)
    lower = view.devices[end.device]
    if not lower.reporting:
        raise _ObjectionError(f"{lower.name}, whose uplink this is, is not reporting", passing=True)
    if all(uplink.name != end.component for uplink in uplinks(view, lower)):
        raise _ObjectionError(f"the two ends disagree about the cable on {change.place}", passing=True)
    holding = [other for other in situation.changes if other.id != change.id and _holds_capacity(other, view.tick)]
    reserved = {place for other in holding for place in other.places}
    removing, restoring = (end, None) if action.removes_link else (None, end)
    verdict.capacity = [uplink_capacity(view, lower, reserved=reserved, removing=removing, restoring=restoring)]
    verdict.jobs = jobs_behind(view, lower)


def _device_facts(device: DeviceView | None) -> DeviceFacts:
    return msgspec.convert(device, DeviceFacts, from_attributes=True) if device else DeviceFacts()


def _subject(change: Change, view: TopologyView, device: DeviceView, port: PortView, verdict: Verdict) -> Subject:
    cause = change.cause
    return Subject(
        action=change.action.kind,
        proposed_by=change.proposed_by,
        incident=IncidentFacts(cause.kind.value, cause.severity.value) if cause else IncidentFacts(),
        device=_device_facts(device),
        peer=_device_facts(view.devices.get(port.peer.device) if port.peer else None),
        port=PortFacts(port.name, up=port.up is True, session_down=port.session_up is False),
        capacity_left=min((capacity.after for capacity in verdict.capacity), default=1.0),
        jobs=verdict.jobs,
    )


def _require_rule(change: Change, policy: Policy, subject: Subject, port_class: PortClass) -> Rule:
    rule = policy.match(subject)
    if rule is None:
        raise _ObjectionError("no rule of the policy allows this")
    if rule.effect == "deny":
        raise _ObjectionError(f"rule {rule.name} denies this")
    if port_class not in rule.ports:
        raise _ObjectionError(
            f"{change.place} is {_PORT_CLASSES[port_class]}, which rule {rule.name} does not allow",
            # LLDP may not have been heard yet.
            passing=port_class == "unknown" and change.cause is not None,
        )
    if set(rule.approvers) == {change.proposed_by}:
        raise _ObjectionError(f"rule {rule.name} names no approver other than {change.proposed_by}, who proposed this")
    return rule


def _require_capacity(port_class: PortClass, capacities: list[Capacity], floor: float) -> None:
    if port_class == "unknown":
        raise _ObjectionError("the capacity that this link carries is not known")
    for capacity in capacities:
        if capacity.after < floor:
            raise _ObjectionError(
                f"{capacity.device} would be left with {capacity.after:.0%} of its uplink capacity "
                f"({capacity.uplinks_after} of {capacity.uplinks} links), below the minimum of {floor:.0%}"
            )
