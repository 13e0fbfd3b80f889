"""What was about to be pushed, written before it is, and what came of it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from grayline.model.changes import Plan
from grayline.model.pushes import Outcome
from grayline.runtime.database import Connection, Pool

_LOCK_ATTEMPTS = 50
_LOCK_PAUSE_SECONDS = 0.2


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    change_id: str
    device: str
    plan: Plan
    approvers: list[str]
    permit_expires: int
    started_at: int
    # As read from the device, one for each edit.
    old_values: list[str] = []
    # Null if the actuator stopped before it could note how the write ended.
    reply: str | None = None
    answered: bool = False
    outcome: Outcome = Outcome.PENDING
    detail: str = ""


class DeviceJournal:
    """The journal, for whoever holds one device's lock. Every write is committed before it returns."""

    def __init__(self, connection: Connection, device: str) -> None:
        self._connection = connection
        self._device = device

    async def get(self, change_id: str) -> Entry | None:
        text = await self._connection.fetchval("SELECT entry::text FROM push_journal WHERE change_id = $1", change_id)
        return None if text is None else msgspec.json.decode(text, type=Entry)

    async def unsettled(self) -> list[Entry]:
        rows = await self._connection.fetch(
            "SELECT entry::text FROM push_journal WHERE device = $1 AND outcome = 'pending'", self._device
        )
        return [msgspec.json.decode(row[0], type=Entry) for row in rows]

    async def put(self, entry: Entry) -> Entry:
        await self._connection.execute(
            """INSERT INTO push_journal (change_id, device, outcome, entry) VALUES ($1, $2, $3, $4::text::json)
               ON CONFLICT (change_id) DO UPDATE SET outcome = excluded.outcome, entry = excluded.entry""",
            entry.change_id,
            entry.device,
            entry.outcome.value,
            msgspec.json.encode(entry).decode(),
        )
        return entry


@asynccontextmanager
async def lock_device(pool: Pool, device: str) -> AsyncIterator[DeviceJournal | None]:
    """Keeps every other push, in any replica, off `device`. Gives None if it stays busy.

    The lock belongs to the connection: the pool drops it on release, and PostgreSQL if the process dies.
    """
    for _ in range(_LOCK_ATTEMPTS):
        async with pool.acquire() as connection:
            if await connection.fetchval(
                "SELECT pg_try_advisory_lock(hashtextextended(current_schema() || '/device/' || $1::text, 0))", device
            ):
                yield DeviceJournal(connection, device)
                return
        await asyncio.sleep(_LOCK_PAUSE_SECONDS)
    yield None
