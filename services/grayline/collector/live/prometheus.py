"""Reads the exporters' samples from a Prometheus that already scrapes them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import lru_cache

import aiohttp

from grayline.collector.live.http import page_target, turns
from grayline.collector.live.intake import Intake
from grayline.collector.live.trouble import Trouble
from grayline.collector.sources.infiniband import exporters
from grayline.collector.sources.prometheus.series import series_patterns
from grayline.model.clock import MINUTE, SECOND
from grayline.model.errors import GraylineError, InputError
from grayline.protocols.prometheus import QueryClient, Scrape
from grayline.runtime.settings.collector import PrometheusServer

# A newly deployed exporter is noticed within this time.
_NAMES_EVERY = MINUTE
# After an outage reading resumes no further back than this: the ticks before are closed.
_LONGEST_CATCH_UP = MINUTE
# Longer than any usual scrape interval.
_SILENT_AFTER = 5 * MINUTE
_NOTHING = "it holds no series of an exporter that grayline knows"


async def _names(client: QueryClient, start: int, end: int) -> list[str]:
    """Those that a mapping reads, so that the server is asked for no others."""
    return [name for name in await client.names(start, end) if _is_mapped(name)]


@lru_cache(maxsize=1 << 16)
def _is_mapped(name: str) -> bool:
    return name.encode().startswith(exporters.PREFIX) or any(each.fullmatch(name) for each, _, _ in series_patterns())


async def history(
    session: aiohttp.ClientSession, server: PrometheusServer, start: int, end: int, warn: Callable[[str], None]
) -> AsyncIterator[tuple[int, str, bytes]]:
    """(time, target, page) for each scrape from `start` to `end`, in order."""
    client, found = QueryClient(session, server, warn), False
    try:
        async for scrapes in client.scrapes(await _names(client, start, end), start - 1, end):
            for scrape in scrapes:
                found = True
                yield scrape.time, _target(scrape), scrape.page
    except GraylineError as error:
        raise GraylineError(f"Prometheus at {server.url}: {error}") from None
    if not found:
        raise InputError(f"Prometheus at {server.url}: {_NOTHING} for that time")


async def follow_server(
    session: aiohttp.ClientSession, server: PrometheusServer, interval: float, intake: Intake
) -> None:
    """Every sample is moved later by the same delay. Rates stay exact, and no device seems to have gone silent."""
    trouble = Trouble(f"Prometheus at {server.url}")
    client, interval = QueryClient(session, server, trouble.failed), server.interval_seconds or interval
    delay, catch_up = round(server.delay_seconds * SECOND), max(_LONGEST_CATCH_UP, round(2 * interval * SECOND))
    names: list[str] = []
    names_at = 0
    found_at = intake.now
    cursor = intake.now - delay - round(interval * SECOND)
    async for _ in turns(interval):
        end, failures = intake.now - delay, trouble.failed_at
        cursor = max(cursor, end - catch_up)
        try:
            if end - names_at >= _NAMES_EVERY or not names:
                names, names_at = await _names(client, end - _SILENT_AFTER, end), end
            async for scrapes in client.scrapes(names, cursor, end):
                for scrape in scrapes:
                    await intake.receive_page("prometheus", _target(scrape), scrape.page, trouble, scrape.time + delay)
                    cursor, found_at = scrape.time, intake.now
                    # Other targets get their turn between pages.
                    await asyncio.sleep(0)
        except GraylineError as error:
            trouble.failed(str(error))
            continue
        cursor = end
        if not names or intake.now - found_at > _SILENT_AFTER:
            trouble.failed(_NOTHING)
        elif trouble.failed_at == failures:
            trouble.recovered()


def _target(scrape: Scrape) -> str:
    return page_target(scrape.device, scrape.origin)
