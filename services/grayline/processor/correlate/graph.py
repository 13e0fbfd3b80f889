"""The cabling and each device's place in it, resolved from the records."""

import re
from collections import Counter, defaultdict

from grayline.model.facts import Neighbour
from grayline.model.names import Place
from grayline.processor.correlate.records import Records

_MAC_ADDRESS = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}", re.IGNORECASE)
_MANAGEMENT_PORT = re.compile(r"eth\d$|mgmt|management|ma\d$|me\d$|fxp\d$|lo\d*$|loopback|null\d", re.IGNORECASE)
# A NIC name is rare on a leaf where another is this many times as common.
RARE = 2
_ROLE_TIERS = {"host": 0, "leaf": 1, "spine": 2, "superspine": 3}
_TIER_ROLES = {tier: role for role, tier in _ROLE_TIERS.items()}


class Graph:
    """A pure function of the records: it is built again when they change."""

    def __init__(self, records: Records) -> None:
        self.version = records.version
        self._records = records
        self._known_ports: dict[str, set[str]] = {}
        self.hosts = {name for name in records.devices if self._computes(name)}
        self._peers: dict[Place, Place] = {}
        self._cables: dict[str, list[tuple[Place, Place]]] = defaultdict(list)
        self._lay_cables()
        self._tiers = self._rank()
        self._below: dict[str, frozenset[str]] = {}
        self._asns: dict[str, list[str]] = defaultdict(list)
        for name in records.devices:
            self._asns[records.attribute(name, "asn")].append(name)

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
            children = {peer.device for _, peer in self.cables(device) if self.is_above(device, peer.device)}
            own = frozenset([device] if device in self.hosts else [])
            self._below[device] = own.union(*map(self.hosts_below, children))
        return self._below[device]

    def device_with_asn(self, asn: int) -> str | None:
        """None when several share it, as spines often do."""
        devices = self._asns.get(str(asn), [])
        return devices[0] if len(devices) == 1 else None

    def is_management(self, port: Place) -> bool:
        """By its name, which tells only on a switch."""
        return port.device not in self.hosts and bool(_MANAGEMENT_PORT.match(port.component or ""))

    def _computes(self, device: str) -> bool:
        role = self._records.attribute(device, "role")
        seen_as_host = self._records.devices[device].computes or self._records.attribute(device, "node_type") == "host"
        return role == "host" or (role not in _ROLE_TIERS and seen_as_host)

    def _lay_cables(self) -> None:
        """What LLDP saw overrides the plan, and a later sighting an earlier one."""
        records = self._records.devices.values()
        reports = [each for record in records for each in (*record.planned.values(), *record.seen.values())]
        for report in sorted(reports, key=lambda each: (not each.planned, each.time, each.device, each.port)):
            near, far = Place(report.device, self._records.resolve(report.device, report.port)), self._far_end(report)
            if near.device != far.device and not self.is_management(near) and not self.is_management(far):
                self._connect(near, far)
        for near, far in self._peers.items():
            self._cables[near.device].append((near, far))
            if far.component is None:
                self._cables[far.device].append((far, near))
        for cables in self._cables.values():
            cables.sort()

    def _connect(self, near: Place, far: Place) -> None:
        known = self._peers.get(near)
        if far.component is None and known is not None and known.device == far.device:
            return
        for end in (near, far):
            if (old := self._peers.pop(end, None)) is not None:
                self._peers.pop(old, None)
        self._peers[near] = far
        if far.component is not None:
            self._peers[far] = near

    def _far_end(self, report: Neighbour) -> Place:
        device, advertised, description = report.peer_device, report.peer_port_id, report.peer_port_description
        for name in (advertised, description):
            if (port := self._records.resolve(device, name)) in self._ports_of(device):
                return Place(device, port)
        is_mac = bool(_MAC_ADDRESS.fullmatch(advertised))
        if advertised and not is_mac and not advertised.isdigit():
            return Place(device, advertised)
        # lldpd describes a port by its name unless told otherwise; any other description is free text.
        return Place(device, description if is_mac and re.fullmatch(r"[a-z][\w.]*\d", description) else None)

    def _ports_of(self, device: str) -> set[str]:
        if device not in self._known_ports:
            record = self._records.devices[device]
            self._known_ports[device] = {*record.seen, *record.aliases.values(), *record.attributes} - {""}
        return self._known_ports[device]

    def _rank(self) -> dict[str, int]:
        """Hops from the hosts. A device known only from its neighbours could be anything, and gets no tier."""
        records = self._records
        roles = {name: records.attribute(name, "role") for name in records.devices}
        tiers = {name: _ROLE_TIERS[role] for name, role in roles.items() if role in _ROLE_TIERS}
        tiers |= dict.fromkeys(self.hosts, 0)
        tier = 0
        while tier <= max(tiers.values(), default=-1):
            for device in [name for name, its_tier in tiers.items() if its_tier == tier]:
                for _, peer in self.cables(device):
                    if peer.device not in tiers and (records.devices[peer.device].monitored or roles[peer.device]):
                        tiers[peer.device] = tier + 1
            tier += 1
        return tiers
