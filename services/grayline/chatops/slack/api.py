"""The Slack Web API."""

import re
from collections.abc import Mapping
from urllib.parse import urlencode

import aiohttp
import msgspec

from grayline.chatops.http import DeliveryError, Http, decode_reply
from grayline.runtime.settings import Secret
from grayline.runtime.settings.chatops import SlackSettings

# The message itself is at fault. Anything else, such as a channel that the app is not in, a person can mend.
_FINAL = ("invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long")


class _Metadata(msgspec.Struct):
    event_payload: dict[str, object] = {}


class _Message(msgspec.Struct):
    ts: str
    metadata: _Metadata | None = None


class Reply(msgspec.Struct):
    ok: bool
    error: str = ""
    ts: str = ""
    url: str = ""
    messages: list[_Message] = []


class SlackError(DeliveryError):
    """Slack answered 200 with `ok: false`."""

    def __init__(self, code: str) -> None:
        self.code = code if re.fullmatch(r"[a-z_]{1,60}", code) else "an unknown error"
        super().__init__(f"Slack said {self.code}", final=code in _FINAL)


class SlackApi:
    def __init__(self, settings: SlackSettings, session: aiohttp.ClientSession) -> None:
        self._settings = settings
        self._http = Http(session, settings.tls)

    async def post(self, method: str, body: Mapping[str, object], token: Secret | None = None) -> Reply:
        return await self._call("POST", method, body, token or self._settings.bot_token)

    async def get(self, method: str, query: Mapping[str, str]) -> Reply:
        return await self._call("GET", f"{method}?{urlencode(query)}", None, self._settings.bot_token)

    async def _call(self, verb: str, path: str, body: object, token: Secret) -> Reply:
        url, login = f"{self._settings.url.rstrip('/')}/{path}", {"authorization": f"Bearer {token.reveal()}"}
        reply = decode_reply(await self._http.call(verb, url, body, login), Reply)
        if not reply.ok:
            raise SlackError(reply.error)
        return reply
