"""The cabling and each device's place in it, resolved from the records."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from grayline.model.facts import Neighbour
from grayline.model.names import Place
from grayline.processor.correlate.cabling import Cabling, Claim
from grayline.processor.correlate.records import Records

_MAC_ADDRESS = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}", re.IGNORECASE)
_MANAGEMENT_PORT = re.compile(r"eth\d$|mgmt|management|ma\d$|me\d$|fxp\d$|lo\d*$|loopback|null\d", re.IGNORECASE)
# A NIC name is rare on a leaf where another is this many times as common.
RARE = 2
_ROLE_TIERS = {"host": 0, "leaf": 1, "spine": 2, "superspine": 3}
_TIER_ROLES = {tier: role for role, tier in _ROLE_TIERS.items()}


class Graph:
    """A function of the records alone, kept up to date with them piece by piece."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self.hosts: set[str] = set()
        self._cabling = Cabling()
        self._peers, self._cables = self._cabling.peers, self._cabling.cables
        # For each device, those that have named it as their neighbour.
        self._named_by: dict[str, set[str]] = defaultdict(set)
        self._tiers: dict[str, int] = {}
        self._below: dict[str, frozenset[str]] = {}
        self._unions: dict[frozenset[frozenset[str]], frozenset[str]] = {}
        self._asn_of: dict[str, str] = {}
        self._asns: dict[str, set[str]] = defaultdict(set)
        self.update(set(records.devices))

    def update(self, touched: set[str]) -> set[str]:
        """Takes in the records of `touched`, and returns every device of which the graph may now say something new."""
        if not touched:
            return set()
        turned = {name for name in touched if self._computes(name) != (name in self.hosts)}
        self.hosts ^= turned
        # How a report's far end resolves depends on the record of the device there.
        reporters = touched.union(*(self._named_by.get(name, ()) for name in touched))
        ports_of = cache(self._ports_of)
        recabled = self._cabling.replace({name: list(self._claims(name, ports_of)) for name in reporters})
        before, self._tiers = self._tiers, self._rank()
        moved = turned | {name for name, _ in before.items() ^ self._tiers.items()}
        if recabled or moved:
            self._below.clear()
            self._unions.clear()
        if self._note_asns(touched):
            return set(self._records.devices)
        return touched.union(recabled, moved, *map(self.adjacent, moved))

    def adjacent(self, device: str) -> tuple[str, ...]:
        """The devices that it is cabled to, in no order."""
        return self._cabling.adjacent.get(device, ())

    def peer(self, port: Place) -> Place | None:
        """The far end; its component is null where LLDP's port id could not be resolved."""
        return self._peers.get(port)

    def ends(self, port: Place) -> list[Place]:
        """The link's known ends."""
        peer = self._peers.get(port)
        return sorted([port, peer]) if peer is not None and peer.component else [port]

    def cables(self, device: str) -> list[tuple[Place, Place]]:
        """(own port, far end) pairs."""
        return self._cables.get(device, [])

    def tier(self, device: str) -> int | None:
        return self._tiers.get(device)

    def role(self, device: str) -> str:
        return self._records.attribute(device, "role") or _TIER_ROLES.get(self._tiers.get(device, -1), "")

    def rail_at(self, place: Place) -> str:
        """The inventory's rail for a leaf; else the NIC that nearly all of its hosts cable to it."""
        peer = self._peers.get(place)
        leaf = peer.device if place.device in self.hosts and peer is not None else place.device
        nics = self.usual_nics(leaf)
        return self._records.attribute(leaf, "rail") or (nics[0] if len(nics) == 1 else "")

    def usual_nics(self, leaf: str) -> list[str]:
        """The names of the NICs that hosts cable to `leaf`, less any that is rare there."""
        names = Counter(far.component for _, far in self.cables(leaf) if far.device in self.hosts and far.component)
        top = max(names.values(), default=0)
        return sorted(name for name, count in names.items() if count * RARE > top)

    def switch_names(self) -> list[str]:
        return sorted(name for name, tier in self._tiers.items() if tier)

    def uplinks(self, device: str) -> list[Place]:
        return [port for port, peer in self.cables(device) if self.is_above(peer.device, device)]

    def downlinks(self, device: str) -> list[Place]:
        return [port for port, peer in self.cables(device) if self.is_above(device, peer.device)]

    def is_above(self, upper: str, lower: str) -> bool:
        return upper in self._tiers and lower in self._tiers and self._tiers[upper] > self._tiers[lower]

    def hosts_below(self, device: str) -> frozenset[str]:
        if device not in self._below:
            below = [self.hosts_below(child) for child in self.adjacent(device) if self.is_above(device, child)]
            parts = frozenset([*below, frozenset([device] if device in self.hosts else [])])
            # The switches of one tier mostly have the same hosts below them, and share one set.
            if parts not in self._unions:
                self._unions[parts] = frozenset().union(*parts)
            self._below[device] = self._unions[parts]
        return self._below[device]

    def device_with_asn(self, asn: int) -> str | None:
        """None when several share it, as spines often do."""
        devices = self._asns.get(str(asn), set())
        return min(devices) if len(devices) == 1 else None

    def _note_asns(self, touched: set[str]) -> bool:
        """Whether any has changed."""
        changed = False
        for name in touched:
            before, asn = self._asn_of.get(name, ""), self._records.attribute(name, "asn")
            if asn != before:
                self._asns[before].discard(name)
                self._asns[asn].add(name)
                self._asn_of[name], changed = asn, True
        return changed

    def is_management(self, port: Place) -> bool:
        """By its name, which tells only on a switch."""
        return port.device not in self.hosts and bool(_MANAGEMENT_PORT.match(port.component or ""))

    def _computes(self, device: str) -> bool:
        role = self._records.attribute(device, "role")
        seen_as_host = self._records.devices[device].computes or self._records.attribute(device, "node_type") == "host"
        return role == "host" or (role not in _ROLE_TIERS and seen_as_host)

    def _claims(self, device: str, ports_of: Callable[[str], set[str]]) -> Iterator[Claim]:
        record = self._records.devices[device]
        for report in (*record.planned.values(), *record.seen.values()):
            self._named_by[report.peer_device].add(device)
            near, far = Place(device, self._records.resolve(device, report.port)), self._far_end(report, ports_of)
            if device != far.device and not self.is_management(near) and not self.is_management(far):
                yield Claim(report, near, far)

    def _far_end(self, report: Neighbour, ports_of: Callable[[str], set[str]]) -> Place:
        device, advertised, description = report.peer_device, report.peer_port_id, report.peer_port_description
        for name in (advertised, description):
            if (port := self._records.resolve(device, name)) in ports_of(device):
                return Place(device, port)
        is_mac = bool(_MAC_ADDRESS.fullmatch(advertised))
        if advertised and not is_mac and not advertised.isdigit():
            return Place(device, advertised)
        # lldpd describes a port by its name unless told otherwise; any other description is free text.
        return Place(device, description if is_mac and re.fullmatch(r"[a-z][\w.]*\d", description) else None)

    def _ports_of(self, device: str) -> set[str]:
        record = self._records.devices[device]
        return {*record.seen, *record.aliases.values(), *record.attributes} - {""}

    def _rank(self) -> dict[str, int]:
        """Hops from the hosts. A device known only from its neighbours could be anything, and gets no tier."""
        records = self._records
        roles = {name: records.attribute(name, "role") for name in records.devices}
        tiers = {name: _ROLE_TIERS[role] for name, role in roles.items() if role in _ROLE_TIERS}
        tiers |= dict.fromkeys(self.hosts, 0)
        tier = 0
        while tier <= max(tiers.values(), default=-1):
            reached = set[str]().union(*(self.adjacent(name) for name, its_tier in tiers.items() if its_tier == tier))
            for name in reached - tiers.keys():
                if records.devices[name].monitored or roles[name]:
                    tiers[name] = tier + 1
            tier += 1
        return tiers
