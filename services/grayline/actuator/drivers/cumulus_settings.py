"""Where each setting lives in NVUE's tree. Spellings differ by release, so a patch follows what the switch shows."""

from typing import Any

from grayline.model import edits
from grayline.model.changes import Edit
from grayline.model.edits import OFF, ON, Target
from grayline.protocols.nvue import Json

_ECN_KEYS = ("min-threshold", "max-threshold", "probability")
# On and off; the first pair is that of 5.15 and later.
_WORDS = (("enabled", "disabled"), ("enable", "disable"), ("on", "off"))


def node_of(target: Target) -> tuple[str, ...]:
    name, setting = target
    port = ("interface", name) if name else ()
    return {
        edits.ADMIN_STATUS: (*port, "link"),
        edits.MTU: (*port, "link"),
        edits.ECN: ("qos", "congestion-control", "default-global", "traffic-class", name),
        edits.PFC_WATCHDOG: (*port, "qos", "pfc-watchdog"),
        edits.ROCE: ("qos", "roce"),
        edits.ADAPTIVE_ROUTING: (*port, "router", "adaptive-routing"),
        edits.SWITCH_DRAIN: ("router", "bgp"),
    }[setting]


def _toggle(setting: str, node: Json) -> tuple[str, tuple[str, str]]:
    """The key that turns the setting on, and its two words."""
    key = "graceful-shutdown" if setting == edits.SWITCH_DRAIN else "enable" if "enable" in node else "state"
    return key, next((words for words in _WORDS if node.get(key) in words), _WORDS[0])


def value_in(setting: str, node: Json) -> str:
    if setting == edits.ADMIN_STATUS:
        state = node.get("state")
        return ",".join(state) if isinstance(state, dict) else str(state)
    if setting == edits.MTU:
        return str(node.get("mtu", "unset"))
    if setting == edits.ECN:
        return edits.ecn_value(*(node.get(key, "unset") for key in _ECN_KEYS))
    key, (on, off) = _toggle(setting, node)
    word = node.get(key, off)
    if word != on:
        return OFF if word == off else str(word)
    return str(node.get("mode", "lossless")) if setting == edits.ROCE else ON


def patch_for(edit: Edit, node: Json) -> Json:
    """The body of a PATCH at the root. `node` is what the switch holds there now."""
    setting, value = edit.setting, edit.after
    patch: dict[str, Any]
    if setting == edits.ADMIN_STATUS:
        patch = {"state": {value: {}}}
    elif setting == edits.MTU:
        patch = {"mtu": int(value)}
    elif setting == edits.ECN:
        patch = dict(zip(_ECN_KEYS, map(int, edits.fields_of(value).values()), strict=True))
    else:
        key, (on, off) = _toggle(setting, node)
        patch = {key: off if value == OFF else on} | ({"mode": value} if value in edits.ROCE_MODES else {})
    for key in reversed(node_of(edits.target_of(edit))):
        patch = {key: patch}
    return patch
