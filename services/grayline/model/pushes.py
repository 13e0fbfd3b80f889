"""What the actuator reports about a device and about a push."""

from enum import StrEnum

import msgspec

from grayline.model.errors import GraylineError


class Outcome(StrEnum):
    # The device was read back and holds the new values.
    APPLIED = "applied"
    # The device holds none of the new values, and this change will never be pushed again.
    NOT_APPLIED = "not_applied"
    # The call did nothing, as the permit has run out. A new permit may try again.
    NOT_STARTED = "not_started"
    # Not known yet: ask again.
    PENDING = "pending"
    # It was applied, and the device holds the old values again: by Undo, or by its own confirm timer.
    UNDONE = "undone"
    # The old values could not all be put back: someone else changed one, or the device refused. A person must look.
    STRANDED = "stranded"


class PushResult(msgspec.Struct, frozen=True):
    outcome: Outcome
    detail: str = ""
    # What the device answered to each write so far, oldest first.
    replies: list[str] = []
    # The device rolls back by itself at about this time, unless the change is confirmed.
    confirm_by: int | None = None


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    platform: str
    # The device's name on its platform: a scheduler may know a node by its full name.
    native_name: str
    values: list[str]


class NotChangeableError(GraylineError):
    """The actuator may not change this device, or the device has no such setting. Asking again will not help."""
