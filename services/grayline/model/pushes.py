"""What the actuator reports about a push."""

from enum import StrEnum

import msgspec


class Outcome(StrEnum):
    # The device was read back and holds the new values.
    APPLIED = "applied"
    # The device holds none of the new values, and this change will never be pushed again.
    NOT_APPLIED = "not_applied"
    # Nothing was changed and the permit has run out. A new permit may try again.
    NOT_STARTED = "not_started"
    # Not known yet: ask again.
    PENDING = "pending"


class PushResult(msgspec.Struct, frozen=True):
    outcome: Outcome
    detail: str = ""
