"""A Slack channel: one message for each incident or change, updated in place."""

from typing import Any

from grayline.chatops.cards import Card, one_line
from grayline.chatops.notices import UNANSWERED, Effect, Notice
from grayline.chatops.notifiers import Delivery, Sent
from grayline.chatops.slack.api import SlackApi, SlackError
from grayline.chatops.slack.blocks import message
from grayline.runtime.settings.chatops import SlackChannel

# A channel takes about a post a second, and chat.update about 50 calls a minute.
_PAUSE = 1200
_CANNOT_EDIT = ("message_not_found", "edit_window_closed", "cant_update_message")
_NO_LINKS = {"parse": "none", "link_names": False}


class SlackNotifier:
    def __init__(self, channel: SlackChannel, api: SlackApi) -> None:
        self._channel, self._api = channel, api

    async def send(self, delivery: Delivery) -> Sent:
        notice, ts = delivery.notice, delivery.handle.get("ts")
        mentions = self._mentions(notice)
        if ts is None or not await self._update(ts, notice.card):
            ts = await self._posted_before(notice) if delivery.attempt > 1 else None
            tag = {"event_type": "grayline_notice", "event_payload": {"subject": notice.subject, "notice": notice.id}}
            ts = ts or await self._post({**message(notice.card, mentions), "metadata": tag})
        elif notice.effect is Effect.RAISE or notice.setback or notice.type == "change.awaiting_approval":
            # An edit notifies nobody, and the message may have scrolled away.
            reply = message(Card(one_line(notice.text)), mentions)
            await self._post({**reply, "thread_ts": ts, "reply_broadcast": True})
        return Sent({"ts": ts}, _PAUSE)

    def _mentions(self, notice: Notice) -> list[str]:
        further = self._channel.escalate_to if notice.type == UNANSWERED else ()
        return [*self._channel.mention, *further] if notice.wakes else []

    async def _post(self, body: dict[str, Any]) -> str:
        quiet = {"unfurl_links": False, "unfurl_media": False, **_NO_LINKS}
        return (await self._api.post("chat.postMessage", {"channel": self._channel.id, **body, **quiet})).ts

    async def _update(self, ts: str, card: Card) -> bool:
        try:
            await self._api.post("chat.update", {"channel": self._channel.id, "ts": ts, **message(card), **_NO_LINKS})
        except SlackError as error:
            if error.code not in _CANNOT_EDIT:
                raise
            return False
        return True

    async def _posted_before(self, notice: Notice) -> str | None:
        """The message of an attempt whose reply was lost. Without the scope to look, a second one beats none."""
        query = {"channel": self._channel.id, "include_all_metadata": "true", "limit": "100"}
        try:
            recent = (await self._api.get("conversations.history", query)).messages
        except SlackError:
            return None
        ours = (each for each in recent if each.metadata and each.metadata.event_payload.get("notice") == notice.id)
        return next((each.ts for each in ours), None)
