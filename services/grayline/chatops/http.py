"""Calls to a receiver. A failure says whether to try again, and never quotes a URL, a header or a reply."""

from collections.abc import Collection, Mapping
from typing import TypeVar

import aiohttp
import msgspec

from grayline.runtime.settings.tls import ClientTls

T = TypeVar("T")
_TIMEOUT = aiohttp.ClientTimeout(total=15)
_MAX_REPLY_BYTES = 4 * 1024 * 1024


class DeliveryError(Exception):
    def __init__(self, result: str, *, final: bool = False, status: int = 0, retry_after: str | None = None) -> None:
        super().__init__(result)
        self.final, self.status, self.retry_after = final, status, retry_after


class Http:
    def __init__(self, session: aiohttp.ClientSession, tls: ClientTls | None, final: Collection[int] = (400,)) -> None:
        """`final` holds the statuses that no retry can mend. A refused login is not one: secrets get replaced."""
        self._session = session
        self._tls = tls or ClientTls()
        self._tls.context()  # An unusable file stops the start.
        self._final = final

    async def call(self, method: str, url: str, body: object = None, headers: Mapping[str, str] | None = None) -> bytes:
        """A body that is not bytes is sent as JSON."""
        try:
            async with self._session.request(
                method,
                url,
                data=body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
                headers={"content-type": "application/json; charset=utf-8", **(headers or {})},
                ssl=self._tls.context(),
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                if not 200 <= (status := response.status) < 300:
                    wait = response.headers.get("Retry-After")
                    raise DeliveryError(f"HTTP {status}", final=status in self._final, status=status, retry_after=wait)
                reply = b""
                while len(reply) < _MAX_REPLY_BYTES and (more := await response.content.readany()):
                    reply += more
                return reply
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            # The error's text may quote the URL, and chat systems put secrets in theirs.
            raise DeliveryError(type(error).__name__) from None


def decode_reply(reply: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply, type=shape)
    except (msgspec.DecodeError, UnicodeError):
        raise DeliveryError("the reply is not in the documented form") from None
