"""A change to the fabric, as people and other teams' programs see it."""

import hashlib
from datetime import datetime
from enum import StrEnum

import msgspec

from grayline.model.errors import GraylineError
from grayline.model.evidence import Action
from grayline.model.kinds import Kind, Severity
from grayline.model.names import Place

# The actor behind everything that no person did.
SYSTEM = "grayline"
SHUT_PORT = "shut_port"
ENABLE_PORT = "enable_port"
ADMIN_STATUS = "admin_status"


class State(StrEnum):
    PROPOSED = "proposed"
    DENIED = "denied"
    AWAITING_APPROVAL = "awaiting_approval"
    APPROVED = "approved"
    APPLYING = "applying"
    VERIFYING = "verifying"
    DONE = "done"
    ROLLED_BACK = "rolled_back"
    FAILED = "failed"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"

    @property
    def pending(self) -> bool:
        """Nothing has been sent to a device, and something still may be."""
        return self in (State.PROPOSED, State.AWAITING_APPROVAL, State.APPROVED)

    @property
    def in_flight(self) -> bool:
        return self in (State.APPLYING, State.VERIFYING)

    @property
    def ended(self) -> bool:
        return not (self.pending or self.in_flight)


class Edit(msgspec.Struct, frozen=True, kw_only=True):
    """One setting of one component, in words that every platform's driver understands."""

    device: str
    platform: str
    component: str
    setting: str
    before: str
    after: str

    def inverse(self) -> "Edit":
        return msgspec.structs.replace(self, before=self.after, after=self.before)

    def __str__(self) -> str:
        return f"{self.device}:{self.component} {self.setting}: {self.before} -> {self.after}"


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """Exactly what an approval covers."""

    edits: list[Edit]
    undo: list[Edit]
    # The far end of the cable: a port that was recabled after approval is no longer the one that was approved.
    peer: Place | None = None

    def digest(self) -> str:
        """Null fields are left out, so that adding an optional one keeps the hashes that are stored."""
        fields = {name: value for name, value in msgspec.to_builtins(self).items() if value is not None}
        return hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()


class Capacity(msgspec.Struct, frozen=True, kw_only=True):
    """The share of a switch's cabled uplink capacity that carries traffic, before and after a change."""

    device: str
    before: float
    after: float
    uplinks: int
    uplinks_after: int


class Cause(msgspec.Struct, frozen=True, kw_only=True):
    """The incident that recommended a change."""

    incident_id: str
    kind: Kind
    severity: Severity
    summary: str
    started_at: datetime


class Approval(msgspec.Struct, frozen=True, kw_only=True):
    by: str
    at: datetime
    plan_hash: str


class DecisionError(GraylineError):
    """A decision that does not fit the change as it is now."""


class NotAllowedError(DecisionError):
    """A decision by someone who may not make it."""


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    person: str
    approve: bool
    plan_hash: str
    note: str = ""


class Change(msgspec.Struct, frozen=True, kw_only=True):
    """A full snapshot of one change. The highest `revision` of an `id` is its current state."""

    id: str
    revision: int
    state: State
    # Why it is in this state, or what it is waiting for.
    reason: str
    action: Action
    proposed_by: str
    created_at: datetime
    updated_at: datetime
    note: str = ""
    cause: Cause | None = None
    plan: Plan | None = None
    plan_hash: str = ""
    capacity: list[Capacity] = []
    jobs: list[str] = []
    # The policy rule that matched, and the people it lets approve.
    rule: str = ""
    approvers: list[str] = []
    # True when only the policy's dry run kept it from being offered or pushed.
    dry_run: bool = False
    approvals: list[Approval] = []
    # It must be approved, and its push begun, before this time.
    expires_at: datetime | None = None
    push_started_at: datetime | None = None
    # Whether the device took the change. Null while that is not known.
    applied: bool | None = False

    @property
    def place(self) -> Place:
        return Place(self.action.device, self.action.component)

    @property
    def places(self) -> list[Place]:
        """Both ends of the link, where the far one is known."""
        return [self.place, self.plan.peer] if self.plan and self.plan.peer else [self.place]

    @property
    def title(self) -> str:
        return f"{self.action.kind.replace('_', ' ')} {self.place}"
