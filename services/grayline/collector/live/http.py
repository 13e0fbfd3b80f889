"""Polls exporters and slurmrestd."""

import asyncio
import random
import ssl
from collections.abc import Callable
from functools import cache

import aiohttp

from grayline.collector.live.intake import Intake
from grayline.collector.live.trouble import Trouble
from grayline.model.errors import GraylineError
from grayline.protocols.slurm import auth_headers, jobs_url
from grayline.runtime.settings.collector import HttpTarget, PrometheusTarget, SlurmTarget
from grayline.runtime.settings.tls import ClientTls

SLURM_TARGET = "slurm"


def open_session() -> aiohttp.ClientSession:
    # No shared limit on connections: hung targets would use it up and delay the rest.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())


@cache
def _context(tls: ClientTls) -> ssl.SSLContext:
    return tls.context()


class HttpPoller:
    def __init__(self, session: aiohttp.ClientSession, intake: Intake, interval_seconds: float) -> None:
        self._session = session
        self._intake = intake
        self._interval = interval_seconds

    async def prometheus(self, target: PrometheusTarget, number: int) -> None:
        """`number` keeps apart the pages of one device."""

        def headers() -> dict[str, str]:
            bearer = {"Authorization": f"Bearer {target.token.reveal()}"} if target.token else {}
            return {"Accept": "text/plain;version=0.0.4", **bearer}

        await self._poll("prometheus", f"{target.device}:{number}", target, target.url, headers)

    async def slurm(self, target: SlurmTarget) -> None:
        def headers() -> dict[str, str]:
            return auth_headers(target.user, target.token.reveal() if target.token else None)

        await self._poll("slurm", SLURM_TARGET, target, jobs_url(target.url, target.api_version), headers)

    async def _poll(
        self, source: str, name: str, target: HttpTarget, url: str, headers: Callable[[], dict[str, str]]
    ) -> None:
        # An unreadable secret or certificate stops the service now; later it costs only polls.
        headers()
        context = _context(target.tls)
        trouble = Trouble(f"{source} {name.partition(':')[0]} at {url.partition('?')[0]}")
        interval = target.interval_seconds or self._interval
        now = asyncio.get_running_loop().time
        due = now() + random.uniform(0, interval)
        while True:
            await asyncio.sleep(due - now())
            try:
                async with asyncio.timeout(target.timeout_seconds):
                    payload = await self._fetch(url, headers(), context, target.max_megabytes)
            except TimeoutError:
                trouble.failed(f"no full answer within {target.timeout_seconds:g} s")
            except (aiohttp.ClientError, GraylineError, OSError, ValueError) as error:
                trouble.failed(str(error) or type(error).__name__)
            else:
                if self._intake.receive(source, name, payload, trouble):
                    trouble.recovered()
            # Polls that were missed are not made up for.
            due += interval * (max(0.0, now() - due) // interval + 1)

    async def _fetch(self, url: str, headers: dict[str, str], context: ssl.SSLContext, max_megabytes: int) -> bytes:
        # A redirect could carry the token to another host.
        async with self._session.get(url, headers=headers, ssl=context, allow_redirects=False) as response:
            if response.status != 200:
                raise GraylineError(f"HTTP status {response.status}")
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > max_megabytes << 20:
                    raise GraylineError(f"the answer is larger than max_megabytes ({max_megabytes})")
            return bytes(body)
