"""The audit trail: each record holds the hash of the one before, so an edit or a gap shows."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

import msgspec

from grayline.model.clock import to_millis

GENESIS = "0" * 64


class AuditRecord(msgspec.Struct, frozen=True, kw_only=True):
    # Counts from 1, over all changes, with no gaps.
    sequence: int
    time: datetime
    change_id: str
    actor: str
    # The state that the change entered, `waiting`, or `refused` for a decision that did not count.
    event: str
    detail: str
    plan_hash: str = ""
    previous_hash: str = GENESIS
    hash: str = ""

    def digest(self) -> str:
        covered = [self.sequence, to_millis(self.time), self.change_id, self.actor, self.event, self.detail]
        return hashlib.sha256(msgspec.json.encode([*covered, self.plan_hash, self.previous_hash])).hexdigest()

    def chained_to(self, last: "AuditRecord | None") -> "AuditRecord":
        """This record, numbered and sealed as the successor of `last`."""
        sequence, previous = (last.sequence + 1, last.hash) if last else (1, GENESIS)
        record = msgspec.structs.replace(self, sequence=sequence, previous_hash=previous)
        return msgspec.structs.replace(record, hash=record.digest())


def first_break(trail: Iterable[AuditRecord]) -> int | None:
    """The sequence number at which a whole trail stops being what was written, or None if it is intact."""
    last = None
    for expected, record in enumerate(trail, start=1):
        if record != record.chained_to(last):
            return expected
        last = record
    return None
