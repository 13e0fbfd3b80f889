"""The deduplicator's state, its incidents and their outbox, changed in one transaction."""

import asyncio
from collections.abc import Callable

from grayline.dedup.lifecycle import Deduplicator
from grayline.model.findings import FindingBatch
from grayline.model.incidents import Expectation, Incident
from grayline.model.tuning import Tuning
from grayline.runtime.database import Connection, Pool, transaction
from grayline.runtime.outbox import Outbox
from grayline.runtime.topics import INCIDENTS

OUTBOX = Outbox("dedup")


class Store:
    """Any replica may write: it locks the state's row, and reloads its copy if another has written since."""

    def __init__(self, pool: Pool, tuning: Tuning) -> None:
        self._pool, self._tuning = pool, tuning
        self._busy = asyncio.Lock()
        self._copy: tuple[int, Deduplicator] | None = None

    async def accept(self, batch: FindingBatch, offset: int) -> None:
        await self._change(lambda deduplicator: deduplicator.accept(batch), offset + 1)

    async def expect(self, expectation: Expectation) -> None:
        await self._change(lambda deduplicator: deduplicator.expect(expectation))

    async def withdraw(self, change_id: str) -> None:
        await self._change(lambda deduplicator: deduplicator.withdraw(change_id))

    async def _change(self, step: Callable[[Deduplicator], list[Incident] | None], offset: int | None = None) -> None:
        async with self._busy:
            # Kept again only after the commit: a copy that is ahead of the database would lose incidents.
            copy, self._copy = self._copy, None
            async with transaction(self._pool) as connection:
                version = await connection.fetchval("SELECT version FROM dedup_state FOR UPDATE")
                if copy is not None and copy[0] == version:
                    deduplicator = copy[1]
                else:
                    snapshot = await connection.fetchval("SELECT snapshot FROM dedup_state")
                    deduplicator = Deduplicator(self._tuning, snapshot)
                for incident in step(deduplicator) or ():
                    await _publish(connection, incident)
                await connection.execute(
                    "UPDATE dedup_state SET version = version + 1, snapshot = $1, tick = $2,"
                    " next_offset = coalesce($3, next_offset)",
                    deduplicator.snapshot(),
                    deduplicator.tick,
                    offset,
                )
            self._copy = (version + 1, deduplicator)


async def next_offset(pool: Pool) -> int:
    """How far the findings topic has been stored."""
    return int(await pool.fetchval("SELECT next_offset FROM dedup_state"))


async def _publish(connection: Connection, incident: Incident) -> None:
    event_id = f"{incident.id}/{incident.revision}"
    message = INCIDENTS.event(incident, key=incident.id, event_id=event_id, time=incident.updated_at)
    await connection.execute(
        "INSERT INTO incidents (id, revision, kind, severity, status, opened_at, updated_at, record)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET"
        " (revision, kind, severity, status, opened_at, updated_at, record) = ($2, $3, $4, $5, $6, $7, $8)",
        incident.id,
        incident.revision,
        incident.kind,
        incident.severity,
        incident.status,
        incident.opened_at,
        incident.updated_at,
        message.value,
    )
    await OUTBOX.add(connection, [message])
