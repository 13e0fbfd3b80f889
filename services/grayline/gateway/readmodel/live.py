"""The live incidents, which nearly every view is coloured by."""

import asyncio

from grayline.gateway.queries import IncidentQuery
from grayline.gateway.readmodel.archive import Archive
from grayline.gateway.readmodel.troubles import Troubles
from grayline.gateway.views import IncidentSummary

MAX_LIVE = 20_000
# After more updates than this, it is quicker to read them all again.
MAX_UPDATES = 200


class LiveIncidents:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._position: int | None = None
        self._live: dict[str, IncidentSummary] = {}
        self._troubles = Troubles()
        self._reading = asyncio.Lock()

    async def troubles(self) -> Troubles:
        async with self._reading:
            updates = [] if self._position is None else await self._archive.updates(self._position, MAX_UPDATES)
            if self._position is None or len(updates) == MAX_UPDATES:
                position = await self._archive.position()
                found = await self._archive.summaries(IncidentQuery(live=True, limit=MAX_LIVE))
                self._live = {}
            elif updates:
                position = updates[-1].position
                found = await self._archive.summaries_of([each.id for each in updates if each.type == "incident"])
            else:
                return self._troubles
            known = self._live | {each.id: each for each in found}
            self._live = {name: each for name, each in known.items() if each.status.live}
            self._position, self._troubles = position, Troubles(list(self._live.values()))
            return self._troubles
