"""The output of `lldpctl -f json` or `-f json0`, whose shape changes with the number of neighbours."""

from collections.abc import Iterator
from typing import Any

from grayline.collector.sources.base import DecodeError, Sink, parse_json
from grayline.collector.sources.spelling import neighbour


class LldpctlDecoder:
    def __init__(self, device: str) -> None:
        self._device = device

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        document = parse_json(payload)
        if not isinstance(document, dict) or "lldp" not in document:
            raise DecodeError("not lldpctl's JSON: there is no `lldp` key")
        for port, entry in _interfaces(_first(document["lldp"]).get("interface")):
            system, remote = _system_name(_first(entry.get("chassis"))), _first(entry.get("port"))
            if seen := neighbour(self._device, port, system, _text(remote.get("id")), _text(remote.get("descr"))):
                sink.facts([seen])


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _first(value: object) -> dict[str, Any]:
    return next(iter(_objects(value)), {})


def _text(value: object) -> str:
    return value if isinstance(value, str) else str(_first(value).get("value", ""))


def _interfaces(value: object) -> Iterator[tuple[str, dict[str, Any]]]:
    for item in _objects(value):
        if isinstance(item.get("name"), str):
            yield item["name"], item
        else:
            yield from ((name, entry) for name, entries in item.items() for entry in _objects(entries))


def _system_name(chassis: dict[str, Any]) -> str:
    """A chassis is keyed by its name, unless it has none or the format is json0."""
    return _text(chassis.get("name")) if "id" in chassis else next(iter(chassis), "")
