"""A view's cables as a list of links, with what each is for. Every check and `whatif` start from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache
from typing import TypeVar

import msgspec

from grayline.model.names import Place
from grayline.model.telemetry.intent import COMPUTE, IDENTITY, IN_BAND, STORAGE
from grayline.model.topology import DeviceView, PortView
from grayline.topology.roles import MANAGEMENT_ROLES, is_host, is_management_port, tier_of
from grayline.topology.view import TopologyView

T = TypeVar("T", bound=Hashable)
_OF_DEVICE_ALONE = frozenset((*IDENTITY, "loopback", "power_domain"))
_UNTOLD = PortView("")
_Statements = frozenset[tuple[str, str]]


class End(msgspec.Struct, eq=False, gc=False):
    device: DeviceView
    port: PortView

    @property
    def place(self) -> Place:
        return Place(self.device.name, self.port.name or None)

    def __str__(self) -> str:
        return str(self.place)

    @property
    def has_management_name(self) -> bool:
        return is_management_port(self.port.name) and not is_host(self.device)

    def fact(self, name: str) -> str:
        """Of the port, or else of its whole device."""
        return self.port.facts.get(name) or self.device.facts.get(name, "")

    def intended(self, name: str) -> str:
        return self.port.intent.get(name) or self.device.intent.get(name, "")


class Link(msgspec.Struct, eq=False, gc=False):
    """A cable from a host to a switch, or from a switch to one of the tier above."""

    lower: End
    upper: End
    to_host: bool
    # Shared by links of which the inventory says the same.
    intent: dict[str, str]
    network: str
    infiniband: bool
    # Null where neither end has told.
    up: bool | None
    session_up: bool | None
    speed: float | None

    @property
    def ends(self) -> tuple[End, End]:
        return self.lower, self.upper

    @property
    def places(self) -> list[Place]:
        return [self.lower.place, self.upper.place]

    @property
    def usable(self) -> bool:
        """True unless it is known to carry nothing."""
        return self.up is not False and self.session_up is not False

    @property
    def seen(self) -> bool:
        """False for a cable that only the inventory tells of."""
        return bool(self.lower.port.seen or self.upper.port.seen)

    @property
    def lossless(self) -> bool:
        """Whether RoCE is meant to cross it."""
        return not self.infiniband and self.network in (COMPUTE, STORAGE) and self.intended("roce_mode") != "off"

    def __str__(self) -> str:
        return f"{self.lower} <-> {self.upper}"

    def intended(self, name: str) -> str:
        return self.intent.get(name, "")

    def mtu_at(self, end: End) -> str:
        """As intended for a switch's port. Two switches may count differently, so each has its own."""
        of_link = self.lower.port.intent.get("mtu") or self.upper.port.intent.get("mtu")
        return end.port.intent.get("mtu") or of_link or end.device.intent.get("mtu", "")


class Groups:
    """Names that are joined, directly or through others."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._parents: dict[str, str] = {}
        for pair in pairs:
            first, second = sorted(map(self.of, pair))
            if first != second:
                self._parents[second] = first

    def of(self, name: str) -> str:
        root = name
        while root in self._parents:
            root = self._parents[root]
        if root != name:
            self._parents[name] = root
        return root


def usual(values: Iterable[T]) -> T | None:
    """The most common; of equally common ones the greatest, so that the order does not matter."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value), default=None)


def natural(name: str) -> list[tuple[str, int]]:
    """A key that sorts swp2 before swp10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def gigabits(speed: float) -> str:
    return f"{speed / 1e9:g}G"


@lru_cache(maxsize=256)
def speed_of(text: str) -> float | None:
    """From the inventory's `400G`."""
    return float(text.removesuffix("G")) * 1e9 if text else None


class _Intents:
    """What either port says comes first, then what is said of the device below, unless that is a host."""

    def __init__(self, devices: list[DeviceView]) -> None:
        # One object for equal sets, so that comparing them takes no time.
        distinct: dict[_Statements, _Statements] = {}
        self._of_device: dict[str, _Statements] = {}
        for device in devices:
            said = frozenset(each for each in device.intent.items() if each[0] not in _OF_DEVICE_ALONE)
            self._of_device[device.name] = distinct.setdefault(said, said)
        self._merged: dict[object, dict[str, str]] = {}

    def _between(self, lower: DeviceView, upper: DeviceView) -> dict[str, str]:
        first, second = (upper, lower) if is_host(lower) else (lower, upper)
        said = self._of_device[second.name], self._of_device[first.name]
        if (merged := self._merged.get(said)) is None:
            merged = self._merged[said] = dict(said[0]) | dict(said[1])
        return merged

    def of(self, lower: End, upper: End) -> dict[str, str]:
        merged = self._between(lower.device, upper.device)
        if not (lower.port.intent or upper.port.intent):
            return merged
        merged = merged | upper.port.intent | lower.port.intent
        return self._merged.setdefault(tuple(merged.items()), merged)


class Wiring:
    def __init__(self, view: TopologyView) -> None:
        self.view = view
        self.devices = [view.devices[name] for name in sorted(view.devices)]
        self.links: list[Link] = []
        self.above: dict[str, list[Link]] = defaultdict(list)
        self.below: dict[str, list[Link]] = defaultdict(list)
        self._intents = _Intents(self.devices)
        self._with_rdma = {each.name for each in self.devices if any(port.rdma_device for port in each.ports)}
        self._ports = {device.name: {port.name: port for port in device.ports} for device in self.devices}
        # The cables of a network that the inventory calls out-of-band are checked like those of any other. A switch
        # that has a management role is no part of what is checked.
        self._tiers = {each.name: None if each.role in MANAGEMENT_ROLES else tier_of(each) for each in self.devices}
        for device in self.devices:
            self._add_links_of(device)
        self.hosts = [device for device in self.devices if is_host(device)]
        self.switches = [device for device in self.devices if device.tier]

    def end(self, place: Place) -> End | None:
        """A port that its device has never named is one of which nothing is known."""
        if (device := self.view.devices.get(place.device)) is None:
            return None
        name = place.component or ""
        return End(device, self._ports[device.name].get(name) or PortView(name))

    def _add_links_of(self, device: DeviceView) -> None:
        """Each cable from its lower end, unless only the upper one knows of it."""
        tiers, ports = self._tiers, self._ports
        if (own := tiers[device.name]) is None:
            return
        for port in device.ports:
            if (peer := port.peer) is None or (theirs := tiers.get(peer.device)) is None or theirs == own:
                continue
            far_port = ports[peer.device].get(name := peer.component or "") or PortView(name)
            if theirs > own:
                self._add(End(device, port), End(self.view.devices[peer.device], far_port))
            elif far_port.peer is None:
                self._add(End(self.view.devices[peer.device], far_port), End(device, port))

    def _add(self, lower: End, upper: End) -> None:
        if not (upper.has_management_name or lower.has_management_name):
            link = _link(lower, upper, self._intents.of(lower, upper), lower.device.name in self._with_rdma)
            self.links.append(link)
            self.above[lower.device.name].append(link)
            self.below[upper.device.name].append(link)

    @cached_property
    def compute(self) -> list[Link]:
        return [link for link in self.links if link.network == COMPUTE]

    @cached_property
    def leaves(self) -> list[DeviceView]:
        return [device for device in self.switches if device.tier == 1]

    @cached_property
    def unexplored(self) -> list[DeviceView]:
        """The leaves that only their hosts tell of. They may well have uplinks."""
        return [
            leaf
            for leaf in self.leaves
            if not (leaf.reporting or "role" in leaf.intent or self.above.get(leaf.name))
            and not any(port.seen for port in leaf.ports)
        ]

    @cached_property
    def planes(self) -> list[str]:
        return sorted({device.plane for device in self.switches} - {""})

    @cached_property
    def islands(self) -> Groups:
        """Switches that are cabled together. Only within an island is like compared with like."""
        return Groups({(link.lower.device.name, link.upper.device.name) for link in self.links if not link.to_host})

    @cached_property
    def pods(self) -> Groups:
        """Leaves and the spines that they share, within one plane."""
        pairs = ((link.lower.device, link.upper.device) for link in self.links if link.lower.device.tier == 1)
        return Groups({(leaf.name, spine.name) for leaf, spine in pairs if not in_other_planes(leaf, spine)})

    @cached_property
    def peer_groups(self) -> list[list[Link]]:
        """Links that should be alike: same island, network and tier, and hosts with GPUs apart from others."""
        with_gpus = {host.name for host in self.hosts if any(part.startswith("gpu") for part in host.parts)}
        groups: dict[object, list[Link]] = defaultdict(list)
        for link in self.links:
            island, lower = self.islands.of(link.upper.device.name), link.lower.device
            groups[island, link.network, lower.tier, lower.name in with_gpus].append(link)
        return list(groups.values())


def in_other_planes(one: DeviceView, other: DeviceView) -> bool:
    return bool(one.plane and other.plane and one.plane.lower() != other.plane.lower())


def _link(lower: End, upper: End, intent: dict[str, str], has_rdma: bool) -> Link:
    to_host, layer = is_host(lower.device), lower.port.facts.get("link_layer")
    near = lower.port if lower.device.reporting else _UNTOLD
    far = upper.port if upper.device.reporting else _UNTOLD
    # Where nothing says, a host's ordinary NICs are not for its jobs' traffic.
    ordinary = to_host and has_rdma and not lower.port.rdma_device and lower.port.up is not None
    one, other = lower.port.speed, upper.port.speed
    return Link(
        lower,
        upper,
        to_host,
        intent,
        network=intent.get("network") or (IN_BAND if ordinary else COMPUTE),
        # An InfiniBand switch's ports are only numbered.
        infiniband=layer.lower() == "infiniband" if layer else upper.port.name.isdecimal(),
        up=False if False in (near.up, far.up, near.enabled, far.enabled) else near.up or far.up,
        session_up=False if False in (near.session_up, far.session_up) else near.session_up or far.session_up,
        speed=min(one, other) if one and other else one or other or None,
    )
