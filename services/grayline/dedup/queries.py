"""Reads stored incidents."""

from grayline.model.incidents import Incident, Status
from grayline.runtime.database import Pool
from grayline.runtime.topics import INCIDENTS


async def newest_first(
    pool: Pool, *, live_only: bool = False, after: str = "", limit: int | None = None
) -> list[Incident]:
    """`after` is the id of the last incident on the previous page."""
    rows = await pool.fetch(
        "SELECT record FROM incidents WHERE status = ANY($1)"
        " AND ($2 = '' OR (opened_at, id) < (SELECT opened_at, id FROM incidents WHERE id = $2))"
        " ORDER BY opened_at DESC, id DESC LIMIT $3",
        [status for status in Status if status.live or not live_only],
        after,
        limit,
    )
    return [INCIDENTS.codec.decode(row["record"]) for row in rows]


async def starting_with(pool: Pool, prefix: str, limit: int) -> list[Incident]:
    rows = await pool.fetch(
        "SELECT record FROM incidents WHERE starts_with(id, $1) ORDER BY id LIMIT $2", prefix, limit
    )
    return [INCIDENTS.codec.decode(row["record"]) for row in rows]
