"""Socket Mode: clicks and commands arrive over a WebSocket that chatops opens, so it needs no public address."""

import asyncio
import logging
import time
from contextlib import suppress

import aiohttp
import msgspec

from grayline.chatops.http import DeliveryError
from grayline.chatops.retries import next_attempt
from grayline.chatops.slack.api import SlackApi
from grayline.chatops.slack.interactions import Interactions
from grayline.model.clock import SECOND
from grayline.model.errors import GraylineError
from grayline.protocols.webhooks import require_tls
from grayline.runtime.settings.chatops import SlackSettings

log = logging.getLogger(__name__)
_PING_SECONDS = 20
# Only a connection that lasted this long ends the back-off.
_STEADY_SECONDS = 30
_MOST_DOUBLINGS = 6


class _Envelope(msgspec.Struct):
    type: str
    envelope_id: str = ""
    payload: object = None
    accepts_response_payload: bool = False


class SocketMode:
    def __init__(
        self, settings: SlackSettings, api: SlackApi, session: aiohttp.ClientSession, interactions: Interactions
    ) -> None:
        self._settings, self._api, self._session = settings, api, session
        self._handlers = {"interactive": interactions.click, "slash_commands": interactions.command}

    async def run(self) -> None:
        """Slack recycles connections every few hours, so this reconnects for ever."""
        attempts = 0
        while True:
            began, retry_after = time.monotonic(), None
            try:
                await self._listen()
            except (DeliveryError, GraylineError) as error:
                retry_after = error.retry_after if isinstance(error, DeliveryError) else None
                log.warning("cannot open Slack's socket: %s", error)
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                # The socket's URL holds a ticket.
                log.warning("lost Slack's socket: %s", type(error).__name__)
            attempts = 1 if time.monotonic() - began > _STEADY_SECONDS else min(attempts + 1, _MOST_DOUBLINGS)
            await asyncio.sleep(next_attempt(0, attempts, retry_after) / SECOND)

    async def _listen(self) -> None:
        url = (await self._api.post("apps.connections.open", {}, self._settings.app_token)).url
        require_tls(url.replace("ws", "http", 1), "the socket that Slack offered", allow_plaintext=False)
        tls = self._settings.tls.context() if self._settings.tls else True
        async with (
            self._session.ws_connect(url, ssl=tls, heartbeat=_PING_SECONDS) as socket,
            asyncio.TaskGroup() as answers,
        ):
            async for frame in socket:
                if frame.type is not aiohttp.WSMsgType.TEXT:
                    continue
                try:
                    envelope = msgspec.json.decode(frame.data, type=_Envelope)
                except msgspec.DecodeError:
                    log.warning("skipped a frame from Slack that is no envelope")
                    continue
                if envelope.type == "disconnect":
                    return
                if envelope.envelope_id:
                    answers.create_task(self._answer(socket, envelope))

    async def _answer(self, socket: aiohttp.ClientWebSocketResponse, envelope: _Envelope) -> None:
        receipt: dict[str, object] = {"envelope_id": envelope.envelope_id}
        if handle := self._handlers.get(envelope.type):
            try:
                answer = await handle(envelope.payload)
            except msgspec.ValidationError as error:
                log.warning("skipped an envelope that is not a click or a slash command: %s", error)
            else:
                receipt |= {"payload": answer} if envelope.accepts_response_payload else {}
        with suppress(aiohttp.ClientError, ConnectionError):
            await socket.send_json(receipt)
