"""Keeps one copy of what thousands of ports say alike. A decoded fabric otherwise takes 2 kB a port."""

from sys import intern
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from grayline.model.names import Place
from grayline.model.topology import DeviceView, PortView

T = TypeVar("T")
# Values that are all different must not pile up.
_MAX_KEPT = 1 << 13
_encode = msgspec.msgpack.Encoder().encode


class Sharer:
    """What it returns is equal to what it was given, but for the `unwanted` facts. Never change it."""

    def __init__(self, unwanted: tuple[str, ...] = ()) -> None:
        self._unwanted = frozenset(unwanted)
        self._kept: dict[bytes, Any] = {}

    def device(self, device: DeviceView) -> DeviceView:
        parts = {intern(name): self._facts(facts) for name, facts in device.parts.items()}
        return replace(device, ports=list(map(self._port, device.ports)), intent=self._one(device.intent), parts=parts)

    def _port(self, port: PortView) -> PortView:
        peer = _place(port.peer)
        speed, mtu, intent, measured, beyond = self._one(
            (port.speed, port.mtu, port.intent, port.measured, port.beyond)
        )
        return replace(
            port,
            name=intern(port.name),
            peer=peer,
            planned=peer if port.planned == peer else _place(port.planned),
            seen=peer if port.seen == peer else _place(port.seen),
            facts=self._facts(port.facts),
            speed=speed,
            mtu=mtu,
            intent=intent,
            measured=measured,
            beyond=beyond,
        )

    def _facts(self, facts: dict[str, str]) -> dict[str, str]:
        if not self._unwanted.isdisjoint(facts):
            facts = {name: value for name, value in facts.items() if name not in self._unwanted}
        return self._one(facts)

    def _one(self, value: T) -> T:
        if len(self._kept) >= _MAX_KEPT:
            self._kept.clear()
        kept: T = self._kept.setdefault(_encode(value), value)
        return kept


def _place(place: Place | None) -> Place | None:
    """The very same one if its names are shared already, as those of the correlator's graph are."""
    if place is None:
        return None
    device, component = intern(place.device), place.component and intern(place.component)
    return place if device is place.device and component is place.component else Place(device, component)
