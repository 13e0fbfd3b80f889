"""The policy file: which changes may be offered, and who may approve them."""

from functools import lru_cache
from typing import Annotated, Literal

import cel
import msgspec
import yaml

from grayline.assurance.capacity import PortClass
from grayline.model.errors import GraylineError, InputError

Name = Annotated[str, msgspec.Meta(min_length=1)]


class ConditionError(GraylineError):
    """A rule's condition gave no answer."""


class IncidentFacts(msgspec.Struct, frozen=True):
    kind: str = ""
    severity: str = ""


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
    up: bool = False
    session_down: bool = False


class Subject(msgspec.Struct, frozen=True, kw_only=True):
    """What a condition can see. What is not known is empty."""

    action: str = ""
    proposed_by: str = ""
    incident: IncidentFacts = IncidentFacts()
    device: DeviceFacts = DeviceFacts()
    peer: DeviceFacts = DeviceFacts()
    port: PortFacts = PortFacts()
    capacity_left: float = 1.0
    jobs: list[str] = []


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Name
    actions: Annotated[list[Literal["shut_port", "enable_port"]], msgspec.Meta(min_length=1)]
    when: str = "true"
    effect: Literal["allow", "deny"] = "allow"
    approvers: list[Name] = []
    ports: list[PortClass] = msgspec.field(default_factory=lambda: ["fabric"])

    def holds(self, subject: Subject) -> bool:
        try:
            answer = _compiled(self.when).execute(msgspec.to_builtins(subject))
        except Exception as error:  # The evaluator raises whichever built-in error fits.
            raise ConditionError(f"the condition of rule {self.name} fails: {error!r}") from None
        if not isinstance(answer, bool):
            raise ConditionError(f"the condition of rule {self.name} is neither true nor false")
        return answer


class Guards(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    min_uplink_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.5
    max_topology_age_seconds: Annotated[int, msgspec.Meta(ge=10, le=600)] = 60


class Policy(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: Literal[1]
    dry_run: bool = True
    approval_seconds: Annotated[int, msgspec.Meta(ge=1, le=86_400)] = 900
    guards: Guards = Guards()
    rules: list[Rule] = []

    def match(self, subject: Subject) -> Rule | None:
        """The first rule that applies. A condition that fails raises, since skipping it could skip a denial."""
        return next((rule for rule in self.rules if subject.action in rule.actions and rule.holds(subject)), None)


@lru_cache(maxsize=1024)
def _compiled(condition: str) -> cel.Program:
    return cel.compile(condition)


class _UniqueKeys(yaml.SafeLoader):
    """YAML lets a repeated key win silently, which would hide a second `dry_run` from a reviewer."""

    def compose_mapping_node(self, anchor: dict[object, yaml.Node]) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value]
        for index, key in enumerate(keys):
            if key in keys[:index]:
                raise yaml.YAMLError(f"line {node.value[index][0].start_mark.line + 1}: {key} is given twice")
        return node


def _validate(rule: Rule) -> None:
    if rule.effect == "allow" and not rule.approvers:
        raise ValueError(f"rule {rule.name} names no approvers")
    if rule.effect == "deny" and (rule.approvers or rule.ports != ["fabric"]):
        raise ValueError(f"rule {rule.name} denies on every port, so it takes no approvers or ports")
    try:
        _compiled(rule.when)
    except ValueError as error:
        raise ValueError(f"the condition of rule {rule.name} is not CEL: {error}") from None
    # A trial run finds misspelt names, unless the condition is decided before it reaches them.
    for action in rule.actions:
        rule.holds(Subject(action=action))


def parse_policy(text: str, source: str) -> Policy:
    try:
        policy = msgspec.convert(yaml.load(text, _UniqueKeys), Policy)
        names = [rule.name for rule in policy.rules]
        for rule in policy.rules:
            if names.count(rule.name) > 1:
                raise ValueError(f"two rules are named {rule.name}")
            _validate(rule)
    except (yaml.YAMLError, ValueError, msgspec.ValidationError, ConditionError) as error:
        raise InputError(f"{source}: {error}") from None
    return policy
