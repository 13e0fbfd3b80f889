"""HTTP requests that are bounded in time and size, verify TLS and follow no redirect."""

import asyncio
import base64
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import aiohttp
import msgspec

from grayline.model.errors import GraylineError
from grayline.runtime.settings.collector import HttpOptions

_EXPLANATION_BYTES = 4096


class TooLargeError(GraylineError):
    """Asking for less may succeed."""


class StatusError(GraylineError):
    def __init__(self, status: int, explanation: str = "") -> None:
        super().__init__(f"HTTP status {status}" + (f": {explanation[:300]}" if explanation else ""))
        self.status = status


class _Refusal(msgspec.Struct):
    # Prometheus's word and Kubernetes's.
    error: str = ""
    message: str = ""


def open_session() -> aiohttp.ClientSession:
    # No shared limit on connections: hung targets would use it up and delay the rest.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout()
    )


def credentials(options: HttpOptions) -> dict[str, str]:
    if options.token:
        return {"Authorization": f"Bearer {options.token.reveal()}"}
    if options.password:
        pair = f"{options.username}:{options.password.reveal()}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
    return {}


@asynccontextmanager
async def answer(
    session: aiohttp.ClientSession,
    url: str,
    options: HttpOptions,
    *,
    seconds: float,
    headers: Mapping[str, str] | None = None,
    query: Mapping[str, str] | None = None,
    form: Mapping[str, str] | None = None,
) -> AsyncIterator[aiohttp.StreamReader]:
    """The body of a 200. `headers` stand in for the options' credentials. Every failure is a GraylineError."""
    try:
        async with (
            asyncio.timeout(seconds),
            session.request(
                "GET" if form is None else "POST",
                url,
                params=query,
                data=form,
                headers=credentials(options) if headers is None else headers,
                ssl=options.tls.context(),
                # A redirect could carry the credentials to another host.
                allow_redirects=False,
            ) as response,
        ):
            if response.status != 200:
                raise StatusError(response.status, _explanation(await response.content.read(_EXPLANATION_BYTES)))
            yield response.content
    except TimeoutError:
        raise GraylineError(f"no full answer within {seconds:g} s") from None
    except aiohttp.ClientResponseError as error:
        # Its own text holds the whole URL.
        raise GraylineError(f"not an HTTP answer: {error.message}") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise GraylineError(str(error) or type(error).__name__) from None


async def fetch(
    session: aiohttp.ClientSession,
    url: str,
    options: HttpOptions,
    *,
    headers: Mapping[str, str] | None = None,
    query: Mapping[str, str] | None = None,
    form: Mapping[str, str] | None = None,
) -> bytes:
    seconds, chunks, size = options.timeout_seconds, [], 0
    async with answer(session, url, options, seconds=seconds, headers=headers, query=query, form=form) as content:
        async for chunk in content.iter_any():
            chunks.append(chunk)
            size += len(chunk)
            if size > options.max_megabytes << 20:
                raise TooLargeError(f"the answer is larger than max_megabytes ({options.max_megabytes})")
    return b"".join(chunks)


def _explanation(body: bytes) -> str:
    try:
        refusal = msgspec.json.decode(body, type=_Refusal)
    except (ValueError, RecursionError):
        return ""
    return refusal.error or refusal.message
