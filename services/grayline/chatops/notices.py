"""What is worth telling people, and when a delivery that failed is tried again."""

import hashlib
from datetime import datetime
from email.utils import parsedate_to_datetime

import msgspec

from grayline.model.changes import Change, State
from grayline.model.clock import MINUTE, SECOND, to_millis
from grayline.model.incidents import Incident
from grayline.model.kinds import Severity

GIVE_UP_AFTER = 24 * 60 * MINUTE
_LONGEST_BACK_OFF = 5 * MINUTE
_LONGEST_RETRY_AFTER = 60 * MINUTE
# The evidence stays behind: receivers are promised small bodies.
_INCIDENT_FIELDS = ("id", "revision", "kind", "severity", "status", "summary", "started_at", "opened_at", "root_cause")


class Notice(msgspec.Struct, frozen=True):
    # The `webhook-id`: the same however often the event behind it is delivered.
    id: str
    # Notices about one subject reach an endpoint in order.
    subject: str
    type: str
    body: bytes


def _notice(type_: str, subject: str, time: datetime, text: str, data: object) -> Notice:
    digest = hashlib.sha256(f"{type_} {subject}".encode()).hexdigest()
    body = msgspec.json.encode({"type": type_, "timestamp": time, "text": text, "data": data})
    return Notice(f"msg_{digest[:24]}", subject, type_, body)


def incident_notice(incident: Incident) -> Notice | None:
    """One page for an incident, at the first revision that deserves it."""
    if incident.severity is Severity.INFO or not incident.status.live:
        return None
    data = {name: getattr(incident, name) for name in (*_INCIDENT_FIELDS, "jobs", "recommendations")}
    text = f"{incident.severity}: {incident.summary}"
    return _notice("incident.opened", incident.id, incident.updated_at, text, data)


def change_notice(change: Change) -> Notice | None:
    if change.state is State.AWAITING_APPROVAL:
        text = f"{change.title} awaits approval by {' or '.join(change.approvers)}"
        return _notice("change.awaiting_approval", change.id, change.updated_at, text, change)
    if change.state.ended:
        text = f"{change.title}: {change.state} ({change.reason})"
        return _notice("change.ended", change.id, change.updated_at, text, change)
    return None


def next_attempt(now: int, attempts: int, retry_after: str | None) -> int:
    """Doubles the pause with each attempt, and is never sooner than a usable `Retry-After` asks."""
    back_off: int = min(SECOND * 2 ** min(attempts - 1, 16), _LONGEST_BACK_OFF)
    asked = 0
    if retry_after:
        try:
            is_seconds = retry_after.isdecimal()
            asked = int(retry_after) * SECOND if is_seconds else to_millis(parsedate_to_datetime(retry_after)) - now
        except (ValueError, TypeError):
            asked = 0
    return now + max(back_off, min(asked, _LONGEST_RETRY_AFTER))
