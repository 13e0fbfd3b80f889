"""The incident, as people and other teams' programs see it."""

from datetime import datetime
from enum import StrEnum

import msgspec

from grayline.model.findings import Diagnosis
from grayline.model.kinds import Kind
from grayline.model.names import Place


class Status(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    MERGED = "merged"

    @property
    def live(self) -> bool:
        return self in (Status.OPEN, Status.ACKNOWLEDGED)


class Incident(Diagnosis, kw_only=True):
    """A full snapshot of one incident. The highest `revision` of an `id` is its current state."""

    id: str
    revision: int
    status: Status
    opened_at: datetime
    updated_at: datetime
    resolved_at: datetime | None = None
    jobs: list[str] = []
    merged_into: str | None = None
    # Set when this is the expected effect of one of grayline's own changes.
    change_id: str | None = None


class Expectation(msgspec.Struct, frozen=True):
    """Symptoms that a change is about to cause. If they start between `since` and `until`, they page nobody."""

    change_id: str
    places: list[Place]
    kinds: list[Kind]
    since: int
    until: int
