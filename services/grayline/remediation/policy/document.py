"""The policy file: which changes may be offered, and who may approve them."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import cel
import msgspec
from msgspec.structs import force_setattr, replace

from grayline.model.changes.change import ACTION_KINDS, SYSTEM, Risk
from grayline.model.errors import GraylineError, InputError
from grayline.model.names import device_name
from grayline.remediation.policy.conditions import check_condition, normalised
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import load_yaml

Name = Annotated[str, msgspec.Meta(min_length=1)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[int, msgspec.Meta(ge=0, le=86_400)]
TimeOfDay = Annotated[str, msgspec.Meta(pattern=r"\A(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)\Z")]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class ConditionError(GraylineError):
    """A rule's condition failed, or was neither true nor false."""


class IncidentFacts(msgspec.Struct, frozen=True):
    kind: str = ""
    severity: str = ""
    # It rests on log lines alone, and nothing proves who sent them.
    unauthenticated: bool = False


class DeviceFacts(msgspec.Struct, frozen=True):
    name: str = ""
    role: str = ""
    os: str = ""
    site: str = ""
    plane: str = ""
    rack: str = ""
    rail: str = ""


class PortFacts(msgspec.Struct, frozen=True):
    name: str = ""
    # `fabric`, `host` or `unknown`.
    kind: str = ""
    up: bool = False
    session_down: bool = False


class ConditionInput(msgspec.Struct, frozen=True, kw_only=True):
    """The facts that a condition can see. A fact that is not known is empty."""

    action: str = ""
    value: str = ""
    proposed_by: str = ""
    by_program: bool = False
    risk: Risk = Risk.MEDIUM
    incident: IncidentFacts = IncidentFacts()
    device: DeviceFacts = DeviceFacts()
    peer: DeviceFacts = DeviceFacts()
    port: PortFacts = PortFacts()
    capacity_left: float = 1.0
    jobs: list[str] = []
    # It is part of a rollout whose canary is done.
    after_canary: bool = False

    def normalised(self) -> "ConditionInput":
        """Returns the facts in lower case, and the devices' names without their DNS domain."""
        facts = msgspec.convert(_folded(msgspec.to_builtins(self)), ConditionInput)
        device, peer = (replace(each, name=device_name(each.name)) for each in (facts.device, facts.peer))
        return replace(facts, device=device, peer=peer)


def _folded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _folded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_folded(each) for each in value]
    return value.strip().lower() if isinstance(value, str) else value


def is_among(name: str, names: list[str]) -> bool:
    return _folded(name) in _folded(names)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f"there is no time zone {name}") from None


class ApproverRole(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    people: Annotated[list[Name], msgspec.Meta(min_length=1)]
    # With none, everywhere.
    sites: list[Name] = []
    max_risk: Risk = Risk.HIGH


class ChangeWindow(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A window that opens on each of `days`. It runs past midnight unless `end` is after `start`."""

    start: TimeOfDay
    end: TimeOfDay
    days: tuple[str, ...] = _DAYS
    zone: str = "UTC"

    def __post_init__(self) -> None:
        force_setattr(self, "start", self.start.zfill(5))
        force_setattr(self, "end", self.end.zfill(5))
        force_setattr(self, "days", tuple(day.lower() for day in self.days))
        if not self.days or not set(self.days) <= set(_DAYS):
            raise ValueError(f"days must be some of {', '.join(_DAYS)}")
        _zone(self.zone)

    def holds(self, moment: datetime) -> bool:
        local = moment.astimezone(ZoneInfo(self.zone))
        clock, today, yesterday = f"{local:%H:%M}", local.weekday(), (local - timedelta(days=1)).weekday()
        if self.start < self.end:
            return _DAYS[today] in self.days and self.start <= clock < self.end
        return (_DAYS[today] in self.days and clock >= self.start) or (
            _DAYS[yesterday] in self.days and clock < self.end
        )


class Freeze(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Name
    start: Moment
    end: Moment
    # With none, everywhere.
    sites: list[Name] = []

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise ValueError(f"freeze {self.name} ends before it starts")


def _moment(typed: object, zone: str | None, *, ending: bool) -> object:
    """Reads a freeze's start or end.

    A date covers its whole day. Anything unreadable is left for `Freeze` to refuse.
    """
    if isinstance(typed, str) and re.match(r"\d{4}-\d\d-\d\d", typed):
        padded = re.sub(r"(?<=[ T])(?=\d:)", "0", typed.strip())
        typed = datetime.fromisoformat(padded) if padded[10:] else date.fromisoformat(padded)
    if isinstance(typed, datetime):
        if typed.tzinfo is None and zone is None:
            raise ValueError(f"{typed} has no timezone: end it with Z or an offset, or give its freeze a `zone`")
        return typed if typed.tzinfo else typed.replace(tzinfo=_zone(str(zone)))
    if isinstance(typed, date):
        return datetime.combine(typed + timedelta(days=ending), time(), _zone(str(zone or "UTC")))
    return typed


def _with_moments(document: Any) -> Any:
    freezes = document.get("freezes") if isinstance(document, dict) else None
    for freeze in freezes if isinstance(freezes, list) else ():
        if isinstance(freeze, dict):
            zone = freeze.pop("zone", None)
            freeze |= {
                key: _moment(freeze[key], zone, ending=key == "end") for key in ("start", "end") if key in freeze
            }
    return document


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Name
    actions: Annotated[list[str], msgspec.Meta(min_length=1)]
    when: str = "true"
    effect: Literal["allow", "deny"] = "allow"
    approvers: list[Name] = []
    roles: list[Name] = []
    automatic: bool = False
    # Raises the risk of what it matches; it lowers nothing.
    risk: Risk = Risk.LOW
    windows: list[Name] = []
    ports: tuple[Literal["fabric", "host", "unknown"], ...] = ("fabric",)

    def holds(self, subject: ConditionInput) -> bool:
        try:
            answer = _compiled(self.when).execute(msgspec.to_builtins(subject.normalised()))
        except Exception as error:  # The evaluator raises whichever built-in error fits.
            raise ConditionError(f"the condition of rule {self.name} fails: {error!r}") from None
        if not isinstance(answer, bool):
            raise ConditionError(f"the condition of rule {self.name} is neither true nor false")
        return answer


class Guards(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    min_uplink_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.5
    max_topology_age_seconds: Annotated[int, msgspec.Meta(ge=10, le=600)] = 60
    max_nodes_out_share: Annotated[float, msgspec.Meta(gt=0, le=0.5)] = 0.1


class Limits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    in_flight: Count = 4
    per_hour: Count = 12
    # Of one action on one place.
    attempts_per_day: Count = 2


class Breaker(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    failures: Count = 3
    within_seconds: Annotated[int, msgspec.Meta(ge=60, le=86_400)] = 3600
    # With none, anyone who is an approver under some rule.
    reset_by: list[Name] = []


class Verification(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    observe_seconds: Seconds = 60
    soak_seconds: Seconds = 300
    max_job_slowdown: Annotated[float, msgspec.Meta(gt=0)] = 0.1


class RepairPolicy(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Names in `actuator.commands`, in order. With none, every test that runs on one node.
    tests: list[Name] = []
    # Lets `return_node` return a node that has no test.
    return_untested: bool = False
    checkpoint_minutes: Annotated[int, msgspec.Meta(ge=0, le=1440)] = 30
    drain_hours: Annotated[int, msgspec.Meta(ge=1, le=336)] = 24
    boot_minutes: Annotated[int, msgspec.Meta(ge=1, le=240)] = 30
    # A fault that comes back within this time of its repair is escalated. With 0, none is.
    repeat_days: Annotated[int, msgspec.Meta(ge=0, le=365)] = 14
    # How many nodes an upgrade has in hand at once.
    batch: Count = 4


class NodeTests(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # By the name of a test in `actuator.commands`: every how many hours each idle node is due for it.
    sweeps: dict[Name, Annotated[int, msgspec.Meta(ge=1, le=8760)]] = {}
    # How many nodes a sweep tests at a time.
    at_once: Count = 4
    # What `confirm_cause` runs. By default, the first test of a pair.
    pair_test: str = ""
    # No test of a change starts later than this after its approval.
    wait_hours: Annotated[int, msgspec.Meta(ge=1, le=336)] = 24


class Policy(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: Literal[1]
    dry_run: bool = True
    approval_seconds: Annotated[int, msgspec.Meta(ge=1, le=86_400)] = 900
    guards: Guards = Guards()
    limits: Limits = Limits()
    breaker: Breaker = Breaker()
    verification: Verification = Verification()
    repairs: RepairPolicy = RepairPolicy()
    tests: NodeTests = NodeTests()
    roles: dict[Name, ApproverRole] = {}
    windows: dict[Name, ChangeWindow] = {}
    freezes: list[Freeze] = []
    rules: list[Rule] = []

    def people(self) -> set[str]:
        """Returns everyone who may approve something."""
        roles = (self.roles[name] for rule in self.rules for name in rule.roles)
        return {name for rule in self.rules for name in rule.approvers}.union(*(role.people for role in roles))

    def may_reset_breaker(self) -> set[str]:
        return set(self.breaker.reset_by) or self.people()

    def allowing(self, action: str) -> list[Rule]:
        """Returns the rules that allow the action, whatever their conditions."""
        return [rule for rule in self.rules if action in rule.actions and rule.effect == "allow"]

    def matches(self, subject: ConditionInput) -> Iterator[Rule]:
        """Yields the rules that apply, in order.

        A condition that fails raises, since skipping it could skip a denial.
        """
        return (rule for rule in self.rules if subject.action in rule.actions and rule.holds(subject))


@lru_cache(maxsize=1024)
def _compiled(condition: str) -> cel.Program:
    return cel.compile(normalised(condition))


def _validate(rule: Rule, policy: Policy) -> None:
    for what, named, known in (
        ("action", rule.actions, ACTION_KINDS),
        ("role", rule.roles, policy.roles),
        ("window", rule.windows, policy.windows),
    ):
        if unknown := [name for name in named if name not in known]:
            raise ValueError(f"rule {rule.name} names the {what} {unknown[0]}, which does not exist")
    grants = rule.approvers or rule.roles or rule.automatic
    if rule.effect == "allow" and not grants:
        raise ValueError(f"rule {rule.name} names no approvers or roles, and is not automatic")
    if rule.effect == "deny" and (grants or rule.windows or rule.ports != ("fabric",)):
        raise ValueError(f"rule {rule.name} always denies, so it takes no approvers, roles, windows or ports")
    if rule.automatic and rule.risk is Risk.HIGH:
        raise ValueError(f"rule {rule.name} cannot be automatic at high risk")
    _validate_condition(rule)


def _validate_condition(rule: Rule) -> None:
    try:
        _compiled(rule.when)
    except ValueError as error:
        raise ValueError(f"the condition of rule {rule.name} is not CEL: {error}") from None
    facts = msgspec.to_builtins(ConditionInput())
    groups = {name: group for name, group in facts.items() if isinstance(group, dict)}
    facts |= {f"{name}.{field}": value for name, group in groups.items() for field, value in group.items()}
    try:
        check_condition(normalised(rule.when), facts)
    except ValueError as error:
        raise ValueError(f"the condition of rule {rule.name} {error}") from None
    # A trial run finds other misspelt names, unless the condition is decided before it reaches them.
    for action in rule.actions:
        rule.holds(ConditionInput(action=action))


def parse_policy(text: bytes | str, source: str) -> Policy:
    try:
        policy = msgspec.convert(_with_moments(load_yaml(text)), Policy)
        names = [rule.name for rule in policy.rules]
        for rule in policy.rules:
            if names.count(rule.name) > 1:
                raise ValueError(f"two rules are named {rule.name}")
            _validate(rule, policy)
        if SYSTEM in policy.people():
            raise ValueError(f"{SYSTEM} is not a person: use `automatic`")
    except (TextError, RecursionError, OverflowError, ValueError, msgspec.ValidationError, ConditionError) as error:
        raise InputError(f"{source}: {error}") from None
    return policy
