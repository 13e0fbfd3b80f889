"""Finds devices and ports by part of their names."""

import heapq
from collections.abc import Iterator

from grayline.gateway.readmodel.drilldown import natural
from grayline.gateway.readmodel.fabric import FabricMap
from grayline.gateway.views import Hit


def _closeness(name: str, text: str) -> tuple[bool, bool, str]:
    return name.lower() != text, not name.lower().startswith(text), natural(name)


def devices_like(fabric: FabricMap, text: str, limit: int) -> list[Hit]:
    names = (name for name in fabric.devices if text in name)
    views = (fabric.devices[name] for name in heapq.nsmallest(limit, names, key=lambda name: _closeness(name, text)))
    return [Hit(type="device", id=each.name, text=", ".join(filter(None, (each.role, each.rack)))) for each in views]


def ports_like(fabric: FabricMap, text: str) -> Iterator[Hit]:
    """`leaf1:eth` and `leaf1 eth` look on the devices that match; `eth` alone looks on all."""
    where, _, wanted = text.replace(" ", ":", 1).rpartition(":")
    names = [where] if where in fabric.devices else (name for name in fabric.devices if where in name)
    wanted = wanted.strip()
    for name in (name for name in names if wanted in fabric.port_names[name]):
        ports = [port for port in fabric.devices[name].ports if wanted in port.name.lower()]
        for port in sorted(ports, key=lambda port: _closeness(port.name, wanted)):
            yield Hit(type="port", id=name, port=port.name, text=f"to {port.peer}" if port.peer else "")
