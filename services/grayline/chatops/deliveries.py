"""Delivery records, and the loop that sends what is due to one endpoint."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from typing import Protocol

import msgspec

from grayline.chatops.notices import GIVE_UP_AFTER, Notice, next_attempt
from grayline.model.clock import MINUTE, to_datetime, to_millis
from grayline.runtime.database import Pool
from grayline.runtime.health import Heartbeat

log = logging.getLogger(__name__)
_IDLE_SECONDS = 0.3
# Longer than any attempt. A replica that dies while sending loses the delivery to another after this.
_LEASE = MINUTE

_CLAIM = """
UPDATE deliveries SET attempts = attempts + 1, next_attempt_at = $3
WHERE (endpoint, notice_id) = (
    SELECT endpoint, notice_id FROM deliveries due
    WHERE endpoint = $1 AND status = 'pending' AND next_attempt_at <= $2 AND NOT EXISTS (
        SELECT FROM deliveries
        WHERE endpoint = $1 AND status = 'pending' AND subject = due.subject AND position < due.position)
    ORDER BY next_attempt_at, position LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING *
"""


class Attempt(msgspec.Struct, frozen=True):
    # For the delivery record and the log, so it holds no URL and no secret.
    result: str
    delivered: bool = False
    retryable: bool = True
    retry_after: str | None = None


class Sender(Protocol):
    async def send(self, notice: Notice) -> Attempt:
        """Makes one attempt. Retries and repeats are not its concern."""


async def enqueue(pool: Pool, endpoints: Iterable[str], notice: Notice, now: int) -> None:
    """A notice that an endpoint has had, or is waiting for, is not queued again."""
    await pool.executemany(
        """INSERT INTO deliveries (endpoint, notice_id, subject, type, body, created_at, next_attempt_at)
           SELECT $1, $2, $3, $4, $5, $6, $6
           WHERE $7::text IS NULL OR EXISTS (SELECT FROM deliveries WHERE endpoint = $1 AND notice_id = $7)
           ON CONFLICT DO NOTHING""",
        [
            (name, notice.id, notice.subject, notice.type, notice.body, to_datetime(now), notice.follows)
            for name in endpoints
        ],
    )


async def deliver_next(pool: Pool, endpoint: str, sender: Sender, clock: Callable[[], int]) -> bool:
    """Tries one delivery, and says whether any was due."""
    row = await pool.fetchrow(_CLAIM, endpoint, to_datetime(clock()), to_datetime(clock() + _LEASE))
    if row is None:
        return False
    attempt = await sender.send(Notice(row["notice_id"], row["subject"], row["type"], row["body"]))
    now, status = clock(), "delivered"
    if not attempt.delivered:
        status = "pending" if attempt.retryable and now < to_millis(row["created_at"]) + GIVE_UP_AFTER else "abandoned"
        level = logging.WARNING if status == "pending" else logging.ERROR
        log.log(level, "%s about %s to %s is %s: %s", row["type"], row["subject"], endpoint, status, attempt.result)
    await pool.execute(
        """UPDATE deliveries SET status = $3, last_result = $4, next_attempt_at = $5
           WHERE endpoint = $1 AND notice_id = $2 AND status = 'pending'""",
        endpoint,
        row["notice_id"],
        status,
        attempt.result,
        to_datetime(next_attempt(now, row["attempts"], attempt.retry_after)),
    )
    return True


async def deliver(pool: Pool, endpoint: str, sender: Sender, clock: Callable[[], int], heartbeat: Heartbeat) -> None:
    while True:
        if not await deliver_next(pool, endpoint, sender, clock):
            await asyncio.sleep(_IDLE_SECONDS)
        heartbeat()
