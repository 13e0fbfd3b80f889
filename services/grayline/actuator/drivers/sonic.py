"""Community SONiC: gNMI Get and Set on CONFIG_DB. Fields are set singly, as an update of a row would replace it."""

from typing import Any

from grayline.actuator.drivers.gnmi import Get, GnmiDriver
from grayline.model import edits
from grayline.model.changes import Edit
from grayline.model.edits import OFF, ON, Target
from grayline.protocols.gnmi import make_path

_PORT_FIELDS = {edits.ADMIN_STATUS: "admin_status", edits.MTU: "mtu"}
_DRAIN = ("BGP_DEVICE_GLOBAL", "STATE", "tsa_enabled")
# The table of each setting that has several parts, and the field of each part.
_ROWS = {
    edits.ECN: (
        "WRED_PROFILE",
        {"min": "green_min_threshold", "max": "green_max_threshold", "probability": "green_drop_probability"},
    ),
    edits.PFC_WATCHDOG: (
        "PFC_WD",
        {"action": "action", "detection_ms": "detection_time", "restoration_ms": "restoration_time"},
    ),
}


def _path(*names: str) -> Any:
    # The switch turns the path into a JSON Pointer without escaping it.
    return make_path(["CONFIG_DB", "localhost", *(name.replace("/", "~1") for name in names)], origin="sonic-db")


async def _row(get: Get, table: str, key: str) -> dict[str, Any]:
    row = await get(_path(table, key))
    return row if isinstance(row, dict) else {}


class SonicDriver(GnmiDriver):
    async def value(self, get: Get, target: Target) -> str | None:
        key, setting = target
        if setting in _PORT_FIELDS:
            found = await get(_path("PORT", key, _PORT_FIELDS[setting]))
            if found is None and setting == edits.ADMIN_STATUS and await _row(get, "PORT", key):
                return "down"
            return None if found is None else str(found)
        if setting == edits.SWITCH_DRAIN:
            return {"true": ON, "false": OFF}.get(str(await get(_path(*_DRAIN))))
        if setting == edits.PFC_PRIORITIES:
            row = await _row(get, "PORT_QOS_MAP", key)
            return (",".join(sorted(str(row.get("pfc_enable", "")).split(","))) or OFF) if row else None
        table, fields = _ROWS[setting]
        row = await _row(get, table, key)
        parts = {part: row.get(field, "unset") for part, field in fields.items()}
        if setting == edits.PFC_WATCHDOG:
            if not row:
                return OFF if await _row(get, "PORT", key) else None
            # Showing other fields makes the value invalid. Turning the watchdog off would lose them for good.
            parts |= {field: value for field, value in row.items() if field not in fields.values()}
        return " ".join(f"{part}={value}" for part, value in parts.items()) if row else None

    def updates(self, edit: Edit) -> list[tuple[Any, Any]]:
        key, setting, value = edit.component, edit.setting, edit.after
        if setting in _PORT_FIELDS:
            return [(_path("PORT", key, _PORT_FIELDS[setting]), value)]
        if setting == edits.SWITCH_DRAIN:
            return [(_path(*_DRAIN), "true" if value == ON else "false")]
        if setting == edits.PFC_PRIORITIES:
            return [(_path("PORT_QOS_MAP", key, "pfc_enable"), "" if value == OFF else value)]
        table, fields = _ROWS[setting]
        old, new = edits.fields_of(edit.before), edits.fields_of(value)
        if OFF in (edit.before, value):
            return [(_path(table, key), {fields[part]: text for part, text in new.items()} or None)]
        return [(_path(table, key, fields[part]), text) for part, text in new.items() if old.get(part) != text]
