"""SONiC's CONFIG_DB: patching and validating it. Only a port's admin state and MTU reach the model."""

from typing import Any

import msgspec

from grayline.simulator.fabric import SWITCH_MTU, Device, Fabric
from grayline.simulator.render.sonic import descend

Config = dict[str, Any]

_UP_DOWN = ("up", "down")
#: By table and field: the allowed numbers or words, or None for any text.
_MODEL: dict[str, dict[str, range | tuple[str, ...] | None]] = {
    "PORT": {
        "admin_status": _UP_DOWN,
        "mtu": range(68, 9217),
        "speed": range(1, 1_600_001),
        "fec": ("rs", "fc", "none", "auto"),
        "alias": None,
        "lanes": None,
        "description": None,
    },
    "BGP_DEVICE_GLOBAL": {"tsa_enabled": ("true", "false")},
}
_MANDATORY = {"PORT": ("lanes", "speed")}


class InvalidPatchError(Exception):
    pass


def factory_config(fabric: Fabric, switch: Device) -> Config:
    ports = {
        port.name: {
            "admin_status": "up",
            "alias": port.alias,
            "lanes": ",".join(str(4 * slot + lane) for lane in range(4)),
            "mtu": str(SWITCH_MTU),
            "speed": str(fabric.shape.gigabits * 1000),
        }
        for slot, port in enumerate(fabric.ports_of(switch))
    }
    return {"PORT": ports, "BGP_DEVICE_GLOBAL": {"STATE": {"tsa_enabled": "false"}}}


def remove(config: Config, names: list[str]) -> None:
    parent = descend(config, names[:-1])
    if isinstance(parent, dict):
        parent.pop(names[-1], None)


def add(config: Config, names: list[str], encoded: bytes) -> None:
    """JSON Patch's `add`: whatever was there is replaced, not merged."""
    if not encoded:
        raise InvalidPatchError("Value encoding is not IETF JSON")
    parent = descend(config, names[:-1])
    if not isinstance(parent, dict):
        raise InvalidPatchError(f"/{'/'.join(names[:-1])} does not exist")
    try:
        parent[names[-1]] = msgspec.json.decode(encoded)
    except msgspec.DecodeError as error:
        raise InvalidPatchError(f"invalid JSON: {error}") from error


def validate(config: Config, ports: set[str]) -> None:
    for table, rows in config.items():
        if table not in _MODEL:
            raise InvalidPatchError(f"table {table} is not simulated")
        if not isinstance(rows, dict) or not rows:
            raise InvalidPatchError(f"table {table} would be left empty")
        for key, row in rows.items():
            if not isinstance(row, dict) or any(field not in row for field in _MANDATORY.get(table, ())):
                raise InvalidPatchError(f"{table}|{key} lacks a mandatory field")
            for field, value in row.items():
                if not _allowed(table, field, value):
                    raise InvalidPatchError(f"invalid value {value!r} for {table}|{key} {field}")
    if set(config.get("PORT", ())) != ports:
        raise InvalidPatchError("ports that other tables refer to cannot be added or removed")


def _allowed(table: str, field: str, value: object) -> bool:
    if not isinstance(value, str) or field not in _MODEL[table]:
        return False
    allowed = _MODEL[table][field]
    if isinstance(allowed, range):
        return value.isdecimal() and len(value) < 10 and int(value) in allowed
    return allowed is None or value in allowed
