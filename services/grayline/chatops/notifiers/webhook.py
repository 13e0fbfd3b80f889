"""Signed Standard Webhooks, for any chat bot."""

from http import HTTPStatus

import aiohttp
import msgspec

from grayline.chatops.cards import one_line
from grayline.chatops.http import Http
from grayline.chatops.notifiers import Delivery, Sent
from grayline.protocols.webhooks import signed_headers
from grayline.runtime.settings.chatops import WebhookEndpoint, webhook_key


class WebhookNotifier:
    def __init__(self, name: str, endpoint: WebhookEndpoint, session: aiohttp.ClientSession) -> None:
        self._name, self._endpoint = name, endpoint
        self._http = Http(session, endpoint.tls, final=(HTTPStatus.GONE,))

    async def send(self, delivery: Delivery) -> Sent:
        notice = delivery.notice
        # A bot that posts whatever it gets must not post every revision.
        if not notice.type.endswith(".updated"):
            news = {"type": notice.type, "timestamp": notice.time, "text": one_line(notice.text), "wakes": notice.wakes}
            body = msgspec.json.encode({**news, "facts": notice.card.facts, "data": notice.data})
            key = webhook_key(self._endpoint.secret, f"chatops.{self._name}.secret")
            await self._http.call("POST", self._endpoint.url, body, signed_headers(key, notice.id, body))
        return Sent()
