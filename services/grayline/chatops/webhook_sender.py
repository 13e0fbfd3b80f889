"""Sends a notice as a signed Standard Webhooks POST."""

from http import HTTPStatus

import aiohttp

from grayline.chatops.deliveries import Attempt
from grayline.chatops.notices import Notice
from grayline.protocols.webhooks import signed_headers
from grayline.runtime.settings.chatops import WebhookEndpoint, webhook_key

_TIMEOUT = aiohttp.ClientTimeout(total=20)


class WebhookSender:
    def __init__(self, name: str, endpoint: WebhookEndpoint, session: aiohttp.ClientSession) -> None:
        self._name = name
        self._endpoint = endpoint
        self._session = session
        self._tls = endpoint.tls.context() if endpoint.tls else True

    async def send(self, notice: Notice) -> Attempt:
        key = webhook_key(self._endpoint.secret, f"chatops.endpoints.{self._name}.secret")
        try:
            async with self._session.post(
                self._endpoint.url,
                data=notice.body,
                headers=signed_headers(key, notice.id, notice.body),
                ssl=self._tls,
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                return Attempt(
                    f"HTTP {response.status}",
                    delivered=200 <= response.status < 300,
                    retryable=response.status != HTTPStatus.GONE,
                    retry_after=response.headers.get("Retry-After"),
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's text may quote the URL, and chat systems put secrets in theirs.
            return Attempt(type(error).__name__)
