"""What is worth telling people, and when a delivery that failed is tried again."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime

import msgspec
from msgspec.structs import replace

from grayline.model.changes import Change, State
from grayline.model.clock import MINUTE, SECOND, to_millis
from grayline.model.incidents import Incident, PageReason, Status
from grayline.model.kinds import Severity
from grayline.runtime.settings.chatops import WebhookEndpoint

GIVE_UP_AFTER = 24 * 60 * MINUTE
_LONGEST_BACK_OFF = 5 * MINUTE
_LONGEST_RETRY_AFTER = 60 * MINUTE
# The evidence stays behind: receivers are promised small bodies.
_INCIDENT_FIELDS = (
    *("id", "revision", "kind", "severity", "status", "summary", "started_at", "opened_at", "root_cause", "jobs"),
    *("recommendations", "team", "pages", "page_reason", "repeat_offender", "resolved_at", "merged_into"),
)
_WHY_NOW: dict[PageReason | None, str] = {PageReason.REOPENED: ", reopened", PageReason.UNMUTED: ", no longer muted"}


class Notice(msgspec.Struct, frozen=True):
    # The `webhook-id`: the same however often the event behind it is delivered.
    id: str
    # Notices about one subject reach an endpoint in order.
    subject: str
    type: str
    body: bytes
    # Set on a page: the team that it is for.
    team: str | None = None
    # Set on the end of a page: only the endpoints that had this notice get it.
    follows: str | None = None


def _id(key: str) -> str:
    return f"msg_{hashlib.sha256(key.encode()).hexdigest()[:24]}"


def _notice(type_: str, subject: str, time: datetime, text: str, data: object) -> Notice:
    body = msgspec.json.encode({"type": type_, "timestamp": time, "text": text, "data": data})
    return Notice(_id(f"{type_} {subject}"), subject, type_, body)


def incident_notice(incident: Incident) -> Notice | None:
    """The incident's latest page, or the end of it. dedup counts the pages, so a revision without a new one repeats."""
    page_id = _id(f"page {incident.pages} {incident.id}")
    data = {name: getattr(incident, name) for name in _INCIDENT_FIELDS}
    if not incident.status.live:
        if not incident.pages:
            return None
        how = f" into {incident.merged_into}" if incident.merged_into else ""
        how += f" by {incident.resolved_by.by}" if incident.resolved_by else ""
        text = f"{incident.status}{how}: {incident.summary}"
        notice = _notice(f"incident.{incident.status}", incident.id, incident.updated_at, text, data)
        return replace(notice, id=_id(f"end of {page_id}"), follows=page_id)
    if incident.severity is Severity.INFO or incident.muted is not None or incident.status is not Status.OPEN:
        return None
    type_ = f"incident.{incident.page_reason}" if incident.pages > 1 else "incident.opened"
    text = f"{incident.severity}{_WHY_NOW.get(incident.page_reason, '')}: {incident.summary}"
    if offender := incident.repeat_offender:
        text += f" ({offender.incidents} incidents at {offender.place} in {offender.days} days)"
    return replace(_notice(type_, incident.id, incident.updated_at, text, data), id=page_id, team=incident.team)


def recipients(endpoints: Mapping[str, WebhookEndpoint], notice: Notice) -> list[str]:
    """A page for a team that no endpoint receives goes to them all: a gap in the settings must not lose it."""
    chosen = [name for name, endpoint in endpoints.items() if not endpoint.teams or notice.team in endpoint.teams]
    return chosen if notice.team is not None and chosen else list(endpoints)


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
