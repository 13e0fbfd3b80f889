"""How much of a switch's uplink capacity carries traffic, and how much would after a change."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from grayline.model.changes import Capacity
from grayline.model.names import Place
from grayline.model.topology import DeviceView, PortView, TopologyView

PortClass = Literal["fabric", "host", "management", "unknown"]

_LEVELS = {"host": 0, "leaf": 1, "spine": 2, "superspine": 3}
_MANAGEMENT_ROLES = frozenset({"management", "mgmt", "oob"})
_MANAGEMENT_PORT = re.compile(r"eth\d+|(mgmt|management).*", re.IGNORECASE)


def is_host(device: DeviceView) -> bool:
    return device.role == "host" or device.tier == 0


def is_management(device: DeviceView) -> bool:
    return device.role in _MANAGEMENT_ROLES


@lru_cache(maxsize=1 << 12)
def is_management_port(name: str) -> bool:
    """By its name, which tells only on a switch."""
    return bool(_MANAGEMENT_PORT.fullmatch(name))


def is_above(upper: DeviceView, lower: DeviceView) -> bool:
    # Roles first: a leaf whose hosts are all unknown is further from a host than its spines are.
    if upper.role in _LEVELS and lower.role in _LEVELS:
        return _LEVELS[upper.role] > _LEVELS[lower.role]
    return upper.tier is not None and lower.tier is not None and upper.tier > lower.tier


def classify(view: TopologyView, device: DeviceView, port: PortView) -> PortClass:
    """What a switch port is for, judged by both ends of its cable."""
    if is_management_port(port.name) or is_management(device):
        return "management"
    if port.peer is None or (peer := view.devices.get(port.peer.device)) is None:
        return "unknown"
    if is_host(peer) or is_host(device):
        return "host"
    if is_management(peer) or is_management_port(port.peer.component or ""):
        return "management"
    return "fabric" if is_above(peer, device) or is_above(device, peer) else "unknown"


def lower_end(view: TopologyView, device: DeviceView, port: PortView) -> Place:
    """The lower end of a fabric port's link: a spine's port is some leaf's uplink."""
    if port.peer is not None and is_above(device, view.devices[port.peer.device]):
        return port.peer
    return Place(device.name, port.name)


def uplinks(view: TopologyView, device: DeviceView) -> list[PortView]:
    return [
        port
        for port in device.ports
        if port.peer and classify(view, device, port) == "fabric" and is_above(view.devices[port.peer.device], device)
    ]


def link_carries(view: TopologyView, port: PortView) -> bool:
    """A link carries traffic when it is known to be up and neither end says otherwise."""
    ends = [port]
    if port.peer and (peer := view.devices.get(port.peer.device)) and peer.reporting and (far := view.port(port.peer)):
        ends.append(far)
    return port.up is True and not any(False in (end.up, end.enabled, end.session_up) for end in ends)


class Path(NamedTuple):
    """One link up from a device: its speed, and whether it carries before and after a change."""

    port: PortView
    speed: float
    before: bool
    after: bool


def paths(
    view: TopologyView,
    device: DeviceView,
    ports: Sequence[PortView],
    *,
    reserved: Collection[Place] = (),
    removing: Collection[Place] = (),
    restoring: Collection[Place] = (),
) -> list[Path]:
    """These ports' links without the `reserved` ones, before and after removing or restoring others.

    A link may be named by either end.
    """
    speeds = [port.speed for port in ports if port.speed] or [1.0]
    found = []
    for port in ports:
        ends = [Place(device.name, port.name), port.peer]
        carries = link_carries(view, port) and not _names(reserved, ends)
        will_carry = _names(restoring, ends) or (carries and not _names(removing, ends))
        # An unknown speed counts against the change: the slowest if the link stays, the fastest if it does not.
        found.append(Path(port, port.speed or (min(speeds) if will_carry else max(speeds)), carries, will_carry))
    return found


def _names(places: Collection[Place], ends: list[Place | None]) -> bool:
    return ends[0] in places or ends[1] in places


def capacity_of(device: DeviceView, links: Sequence[Path]) -> Capacity:
    total = sum(link.speed for link in links) or 1.0
    return Capacity(
        device=device.name,
        before=sum(link.speed for link in links if link.before) / total,
        after=sum(link.speed for link in links if link.after) / total,
        uplinks=len(links),
        uplinks_after=sum(link.after for link in links),
    )


def uplink_capacity(
    view: TopologyView,
    device: DeviceView,
    *,
    reserved: Collection[Place] = (),
    removing: Collection[Place] = (),
    restoring: Collection[Place] = (),
) -> Capacity:
    links = paths(view, device, uplinks(view, device), reserved=reserved, removing=removing, restoring=restoring)
    return capacity_of(device, links)


def jobs_behind(view: TopologyView, device: DeviceView) -> list[str]:
    """The running jobs on a host, or on any host below a switch."""
    below, waiting = {device.name}, [device]
    while waiting:
        upper = waiting.pop()
        for port in upper.ports:
            lower = view.devices.get(port.peer.device) if port.peer else None
            if lower and lower.name not in below and is_above(upper, lower):
                below.add(lower.name)
                waiting.append(lower)
    return sorted(job.id for job in view.jobs.values() if not below.isdisjoint(job.nodes))
