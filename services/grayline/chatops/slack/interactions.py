"""Clicks and slash commands. Who is acting goes by team id and user id; names are never read."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any

import msgspec

from grayline.chatops.approvals import pass_decision
from grayline.chatops.cards import Card, change_card, clip, incident_card, incidents_card, listing, one_line
from grayline.chatops.http import DeliveryError
from grayline.chatops.operators import Operators
from grayline.chatops.slack.api import SlackApi
from grayline.chatops.slack.asking import QUESTION_WORDS, answer_message, ask_gateway
from grayline.chatops.slack.blocks import SILENCE_MINUTES, message
from grayline.model.answers import Answer
from grayline.model.changes import Decision
from grayline.model.errors import GraylineError
from grayline.protocols.remediation import RemediationClient
from grayline.protocols.webhooks import Word
from grayline.runtime.database import Pool
from grayline.runtime.settings.chatops import SlackSettings

log = logging.getLogger(__name__)
Reply = Card | Answer
# Slack wants an answer within 3 s. What takes longer goes on, and is reported in a message of its own.
ANSWER_SECONDS = 2.0
_MINUTES = {"m": 1, "h": 60, "d": 1440}
_HELP = Card(
    "Commands",
    {
        "ask QUESTION": "such as: why did job 4711 slow down?",
        "incidents": "the live incidents",
        "changes": "the open changes",
        "show ID": "an incident or a change, with its buttons",
        "ack ID [NOTE]": "acknowledges an incident",
        "silence ID LENGTH REASON": "silences an incident's cause for a length such as 90m, 2h or 1d",
    },
)


class _Id(msgspec.Struct):
    id: Word


class _User(_Id):
    # In a shared channel, a user may belong to another workspace than the app does.
    team_id: Word | None = None


class _Action(msgspec.Struct):
    action_id: str
    value: Annotated[str, msgspec.Meta(pattern=r"\A[ -~]{0,2000}\Z")] = ""


class _Click(msgspec.Struct, tag="block_actions"):
    team: _Id
    user: _User
    channel: _Id
    trigger_id: Word
    actions: Annotated[list[_Action], msgspec.Meta(min_length=1)]


class _Command(msgspec.Struct):
    team_id: Word
    user_id: Word
    channel_id: Word
    trigger_id: Word
    text: str = ""


class Interactions:
    """Takes payloads that are known to come from Slack. One in another form raises msgspec.ValidationError."""

    def __init__(
        self, settings: SlackSettings, api: SlackApi, pool: Pool, remediation: RemediationClient, operators: Operators
    ) -> None:
        self._settings, self._api, self._pool = settings, api, pool
        self._remediation, self._operators = remediation, operators
        self._running: set[asyncio.Task[Any]] = set()

    async def click(self, payload: object) -> dict[str, Any]:
        click = msgspec.convert(payload, _Click)
        person = self._person({click.team.id, click.user.team_id or click.team.id}, click.user.id)
        work = self._start(self._once(person, click.trigger_id, partial(self._press, click.actions[0])))
        # Slack shows nothing of the answer to a click.
        self._start(self._whisper(click.channel.id, click.user.id, work))
        return await _promptly(work)

    async def command(self, payload: object) -> dict[str, Any]:
        command = msgspec.convert(payload, _Command)
        person = self._person({command.team_id}, command.user_id)
        work = self._start(self._once(person, command.trigger_id, partial(self._obey, one_line(command.text).split())))
        answer = await _promptly(work)
        if not work.done():
            self._start(self._whisper(command.channel_id, command.user_id, work))
        return answer

    async def finish(self) -> None:
        """Gives what Slack was told is under way a moment to end."""
        if self._running:
            for task in (await asyncio.wait(self._running, timeout=5))[1]:
                task.cancel()

    def _start(self, work: Awaitable[Any]) -> asyncio.Task[Any]:
        task = asyncio.ensure_future(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def _person(self, teams: set[str], user: str) -> str | None:
        person = self._settings.users.get(user) if teams == {self._settings.team_id} else None
        if person is None:
            log.warning("refused the Slack user %s of %s, who is not in chatops.slack.users", user, sorted(teams))
        return person

    async def _once(self, person: str | None, trigger_id: str, act: Callable[[str], Awaitable[Reply]]) -> Reply:
        if person is None:
            return Card("Refused: your Slack user id is not in chatops.slack.users")
        fresh = await self._pool.fetchval(
            "INSERT INTO slack_receipts (trigger_id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING true", trigger_id
        )
        if not fresh:
            return Card("Refused: this request was received before")
        try:
            return await act(person)
        except GraylineError as error:
            return Card(one_line(f"Refused: {error}"))

    async def _whisper(self, channel: str, user: str, work: Awaitable[Reply]) -> None:
        try:
            await self._api.post("chat.postEphemeral", {"channel": channel, "user": user, **_laid_out(await work)})
        except (DeliveryError, GraylineError) as error:
            log.warning("could not tell the Slack user %s the outcome: %s", user, error)

    async def _press(self, action: _Action, person: str) -> Reply:
        match action.action_id, action.value.split(" "):
            case ("approve" | "reject") as choice, [change_id, plan_hash]:
                decision = Decision(person=person, approve=choice == "approve", plan_hash=plan_hash, note="in Slack")
                change = await pass_decision(self._pool, self._remediation, change_id, decision)
                return Card(one_line(f"{change.title} is {change.state}: {change.reason}"))
            case "acknowledge", [incident_id]:
                return await self._obey(["ack", incident_id], person)
            case "silence", [incident_id]:
                return await self._obey(["silence", incident_id, f"{SILENCE_MINUTES}m", "silenced in Slack"], person)
        return Card("Refused: this is not one of grayline's buttons")

    async def _obey(self, words: list[str], person: str) -> Reply:
        match words:
            case ["incidents"]:
                async with self._operators.dedup_as(person) as dedup:
                    live = await dedup.incidents(live_only=True)
                return incidents_card(f"Live incidents: {len(live)}", live)
            case ["changes"]:
                changes = await self._remediation.changes(open_only=True)
                lines = listing([f"{each.id} {each.title}: {each.state}" for each in changes])
                return Card(f"Open changes: {len(changes)}", {"Changes": lines} if changes else {})
            case ["show", id_] if id_.startswith("chg-"):
                return change_card((await self._remediation.change(id_))[0])
            case ["show", id_]:
                async with self._operators.dedup_as(person) as dedup:
                    return incident_card(await dedup.incident(id_))
            case ["ack", id_, *note]:
                incident = await self._operators.acknowledge(person, id_, clip(" ".join(note), 1000))
            case ["silence", id_, length, *reason] if reason and re.fullmatch(r"[0-9]{1,5}[mhd]", length):
                minutes = int(length[:-1]) * _MINUTES[length[-1]]
                incident = await self._operators.silence(person, id_, minutes, clip(" ".join(reason), 1000))
            case ["ask", _, *_]:
                return await ask_gateway(self._settings.gateway, " ".join(words[1:]))
            case [first, *_] if self._settings.gateway and QUESTION_WORDS.match(first):
                return await ask_gateway(self._settings.gateway, " ".join(words))
            case _:
                return _HELP
        return Card(f"{incident.id} is {incident_card(incident).facts['Status']}")


def _laid_out(reply: Reply) -> dict[str, Any]:
    return answer_message(reply) if isinstance(reply, Answer) else message(reply)


async def _promptly(work: asyncio.Task[Reply]) -> dict[str, Any]:
    await asyncio.wait([work], timeout=ANSWER_SECONDS)
    return {"response_type": "ephemeral", **_laid_out(work.result() if work.done() else Card("Working on it"))}
