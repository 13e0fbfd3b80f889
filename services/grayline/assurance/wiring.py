"""A view's cables as a list of links, with what each is for. Every check and `whatif` start from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from grayline.assurance.capacity import classify, is_above, is_host
from grayline.model.intent import COMPUTE, STORAGE
from grayline.model.names import Place
from grayline.model.topology import DeviceView, PortView, TopologyView

T = TypeVar("T", bound=Hashable)
_INFINIBAND_PORT = re.compile(r"\d+")


@dataclass(slots=True, eq=False)
class End:
    device: DeviceView
    port: PortView

    @property
    def place(self) -> Place:
        return Place(self.device.name, self.port.name or None)

    def __str__(self) -> str:
        return str(self.place)

    def fact(self, name: str) -> str:
        """Of the port, or else of its whole device."""
        return self.port.facts.get(name) or self.device.facts.get(name, "")

    def intended(self, name: str) -> str:
        return self.port.intent.get(name) or self.device.intent.get(name, "")


@dataclass(slots=True, eq=False)
class Link:
    """A cable from a host to a switch, or from a switch to one of the tier above."""

    lower: End
    upper: End
    to_host: bool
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
    def lossless(self) -> bool:
        """Whether RoCE is meant to cross it."""
        return not self.infiniband and self.network in (COMPUTE, STORAGE) and self.intended("roce_mode") != "off"

    def __str__(self) -> str:
        return f"{self.lower} <-> {self.upper}"

    def intended(self, name: str) -> str:
        """What either port says comes first, then what is said of the device below, unless that is a host."""
        lower, upper = self.lower, self.upper
        first, second = (upper, lower) if self.to_host else (lower, upper)
        said = lower.port.intent.get(name) or upper.port.intent.get(name)
        return said or first.device.intent.get(name) or second.device.intent.get(name, "")

    def mtu_at(self, end: End) -> str:
        """As intended for a switch's port. Two switches may count differently, so each has its own."""
        said = (each.intent.get("mtu") for each in (end.port, self.lower.port, self.upper.port, end.device))
        return next(filter(None, said), "")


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


def speed_of(text: str) -> float | None:
    """From the inventory's `400G`."""
    return float(text.removesuffix("G")) * 1e9 if text else None


class Wiring:
    def __init__(self, view: TopologyView) -> None:
        self.view = view
        self.devices = [view.devices[name] for name in sorted(view.devices)]
        self.links: list[Link] = []
        self.above: dict[str, list[Link]] = defaultdict(list)
        self.below: dict[str, list[Link]] = defaultdict(list)
        self._ports = {device.name: {port.name: port for port in device.ports} for device in self.devices}
        for device in self.devices:
            for port in device.ports:
                self._add(device, port)
        self.hosts = [device for device in self.devices if is_host(device)]
        self.switches = [device for device in self.devices if device.tier]

    def end(self, place: Place) -> End | None:
        """A port that its device has never named is one of which nothing is known."""
        if (device := self.view.devices.get(place.device)) is None:
            return None
        name = place.component or ""
        return End(device, self._ports[device.name].get(name) or PortView(name))

    def _add(self, device: DeviceView, port: PortView) -> None:
        if port.peer is None or (far := self.end(port.peer)) is None:
            return
        if is_above(far.device, device):
            lower, upper = End(device, port), far
        elif far.port.peer is None and is_above(device, far.device):
            lower, upper = far, End(device, port)
        else:
            return
        # From the switch's end: on a host, eth0 may well be a fabric port.
        if not upper.port.peer or classify(self.view, upper.device, upper.port) != "management":
            link = _link(lower, upper)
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


def _link(lower: End, upper: End) -> Link:
    to_host = is_host(lower.device)
    told = [end.port for end in (lower, upper) if end.device.reporting]
    states, sessions = [port.up for port in told], [port.session_up for port in told]
    down = False in states or any(port.enabled is False for port in told)
    layer = lower.port.facts.get("link_layer", "").lower()
    link = Link(
        lower,
        upper,
        to_host,
        network="",
        infiniband=layer == "infiniband" or (not layer and bool(_INFINIBAND_PORT.fullmatch(upper.port.name))),
        up=False if down else (True in states or None),
        session_up=False if False in sessions else (True in sessions or None),
        speed=min(filter(None, (lower.port.speed, upper.port.speed)), default=None),
    )
    ordinary = to_host and not lower.port.rdma_device and any(port.rdma_device for port in lower.device.ports)
    # Where nothing says, a host's ordinary NICs are not for its jobs' traffic.
    link.network = link.intended("network") or ("in-band" if ordinary and lower.port.up is not None else COMPUTE)
    return link
