"""Lays a card out in Block Kit. A card's text goes only into `plain_text`, or is escaped."""

from collections.abc import Sequence
from html import escape
from typing import Any

from grayline.chatops.cards import Button, Card, clip

SILENCE_MINUTES = 120
_SECTION = 3000
_TITLE = 500
# Slack refuses a message of about 13,000 characters.
_ALL_FACTS = 9000
# What an approval covers. These get room first, and are shown whole or the plan cannot be approved here.
_PLAN = ("Diff", "Undo", "Capacity left")
_OTHER_FACT = 800
_LABELS = {
    "approve": "Approve",
    "reject": "Reject",
    "acknowledge": "Acknowledge",
    "silence": f"Silence for {SILENCE_MINUTES // 60} hours",
}
_STYLES = {"approve": {"style": "primary"}, "reject": {"style": "danger"}}


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": _plain(text)}


def _button(button: Button) -> dict[str, Any]:
    element = {"type": "button", "action_id": button.action, "value": button.value}
    return {**element, "text": _plain(_LABELS[button.action]), **_STYLES.get(button.action, {})}


def _mention(who: str) -> str:
    if who in ("here", "channel"):
        return f"<!{who}>"
    return f"<!subteam^{who}>" if who.startswith("S") else f"<@{who}>"


def _fitted(card: Card) -> tuple[list[str], bool]:
    """The facts cut to Slack's limits, and whether the plan is still whole."""
    texts = {label: label + (":\n" if "\n" in text else ": ") + text for label, text in card.facts.items()}
    room, fitted = _ALL_FACTS, {}
    for label in sorted(texts, key=lambda label: label not in _PLAN):
        most = _SECTION if label in _PLAN or len(texts) == 1 else _OTHER_FACT
        fitted[label] = clip(texts[label], max(min(most, room), 200))
        room -= len(fitted[label].encode())
    return [fitted[label] for label in texts], all(fitted.get(label) == texts.get(label) for label in _PLAN)


def message(card: Card, mentions: Sequence[str] = ()) -> dict[str, Any]:
    title = clip(card.title, _TITLE)
    facts, plan_is_whole = _fitted(card)
    blocks = [_section(title), *map(_section, facts)]
    if card.link:
        link = f"<{escape(card.link, quote=False)}|Open in the console>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}})
    buttons = [button for button in card.buttons if plan_is_whole or button.action != "approve"]
    if buttons != card.buttons:
        blocks.append(_section("The plan is too long to show here. Read and approve it with: grayline changes approve"))
    if buttons:
        blocks.append({"type": "actions", "elements": [_button(button) for button in buttons]})
    calls = " ".join(map(_mention, mentions))
    if calls:
        blocks.insert(0, {"type": "section", "text": {"type": "mrkdwn", "text": calls, "verbatim": True}})
    # `text` is what a notification shows.
    return {"text": f"{calls} {escape(title, quote=False)}".lstrip(), "blocks": blocks}
