"""Changes by state, as metrics. They come from the database, so every replica reports the same."""

import asyncio

from grayline.model.changes import State
from grayline.runtime import metrics
from grayline.runtime.database import Pool

_EVERY_SECONDS = 15
_BY_STATE = (
    "SELECT state, count(*) FROM changes WHERE ended_at IS NULL OR ended_at > now() - interval '1 day' GROUP BY 1"
)


async def keep_measuring(pool: Pool) -> None:
    while True:
        counts = {row["state"]: row["count"] for row in await pool.fetch(_BY_STATE)}
        metrics.CHANGES.replace({(state.value,): counts.get(state.value, 0) for state in State})
        await asyncio.sleep(_EVERY_SECONDS)
