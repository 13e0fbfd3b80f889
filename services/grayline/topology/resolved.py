"""The cabling and each device's place in it, resolved from the records."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from grayline.model.names import Place
from grayline.model.telemetry import intent
from grayline.model.telemetry.facts import Neighbour
from grayline.topology.cabling import Cabling, ResolvedReport
from grayline.topology.graph import Graph
from grayline.topology.records import DeviceRecord, Records
from grayline.topology.roles import ROLE_TIERS, is_management_port, is_management_switch, is_server_port, usual_nics
from grayline.topology.tiers import presumed_hosts, rank

_MAC_ADDRESS = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}", re.IGNORECASE)
_TIER_ROLES = {tier: role for role, tier in ROLE_TIERS.items()}


class _Ports(dict[str, Place]):
    """A device's ports by any of their names. There is one Place for each, which saves memory and time."""

    def __init__(self, device: str, record: DeviceRecord, cabled: tuple[Place, ...]) -> None:
        self._device, self._record = device, record
        self._places = {port.component: port for port in cabled}
        # The names that its own record has.
        self.known = {*record.seen, *record.aliases.values(), *record.attributes} - {""}

    def __missing__(self, name: str) -> Place:
        port = self._record.resolve(name) or name
        self[name] = place = self._places[port] = self._places.get(port) or Place(self._device, port)
        return place


class ResolvedGraph(Graph):
    """A function of the records alone, kept up to date with them piece by piece."""

    def __init__(self, records: Records) -> None:
        super().__init__()
        self._records = records
        self.hosts: set[str] = set()
        # The hosts that are known from their own records, without those presumed from their neighbours'.
        self._known_hosts: set[str] = set()
        # Unwatched devices whose ports are named as a server's are, and those that hosts' RDMA NICs are cabled to.
        self._servers: set[str] = set()
        self._rdma_switches: set[str] = set()
        self._management: set[str] = set()
        self._cabling = Cabling()
        self._peers = self._cabling.peers
        # For each device, those whose reports of a cable to it were left out.
        self._left_out_by: dict[str, set[str]] = defaultdict(set)
        self._tiers: dict[str, int] = {}
        self._fabric_tier = self._tiers.get
        self._asn_of: dict[str, str] = {}
        self._asns: dict[str, set[str]] = defaultdict(set)
        self.update(set(records.devices))

    def update(self, touched: set[str]) -> set[str]:
        """Takes in the records of `touched`, and returns every device of which the graph may now say something new."""
        if not touched:
            return set()
        turned = {name for name in touched if self._computes(name) != (name in self._known_hosts)}
        self._known_hosts ^= turned
        repurposed = {name for name in touched if self._manages(name) != (name in self._management)}
        self._management ^= repurposed
        # How a report's far end resolves depends on the record of the device there.
        reporters, ports_of = set(touched), cache(self._ports_of)
        for name in touched:
            reporters.update(self._cabling.reporters_of(name), self._left_out_by.get(name, ()))
        recabled = self._cabling.replace((name, self._claims(name, ports_of)) for name in reporters)
        ports_of.cache_clear()
        servers = set(self._servers)
        self._note_unwatched(touched.union(recabled, *map(self.adjacent, touched)))
        self._forget(touched - self._records.devices.keys())
        if recabled or turned or servers != self._servers:
            self.hosts = self._known_hosts | presumed_hosts(self._servers, self._known_hosts, self.adjacent)
        before, self._tiers = self._tiers, self._rank()
        self._fabric_tier = {name: tier for name, tier in self._tiers.items() if name not in self._management}.get
        moved = turned | repurposed | {name for name, _ in before.items() ^ self._tiers.items()}
        if recabled or moved:
            self._forget_hosts_below()
        if self._note_asns(touched):
            return touched.union(self._records.devices)
        return touched.union(recabled, moved, *map(self.adjacent, moved))

    def _forget(self, devices: set[str]) -> None:
        for name in devices:
            self._cabling.forget(name)
            self._left_out_by.pop(name, None)
        for reporters in self._left_out_by.values() if devices else ():
            reporters -= devices

    def adjacent(self, device: str) -> tuple[str, ...]:
        return self._cabling.adjacent.get(device, ())

    def peer(self, port: Place) -> Place | None:
        return self._peers.get(port)

    def own_copy(self, port: Place) -> Place:
        """An equal Place. If the port is cabled it is the graph's own, which saves memory and is quicker to look up."""
        far = self._peers.get(port)
        return port if far is None else self._peers.get(far, port)

    def cables(self, device: str) -> list[tuple[Place, Place]]:
        return self._cabling.cables(device)

    def tier(self, device: str) -> int | None:
        return self._tiers.get(device)

    def is_host(self, device: str) -> bool:
        return device in self.hosts

    def is_management_switch(self, device: str) -> bool:
        return device in self._management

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
        return usual_nics(far.component for _, far in self.cables(leaf) if far.device in self.hosts)

    def switch_names(self) -> list[str]:
        return sorted(name for name, tier in self._tiers.items() if tier)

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
                self._asns[self._asn_of.pop(name, "")].discard(name)
                if asn:
                    self._asns[asn].add(name)
                    self._asn_of[name] = asn
                changed = True
        return changed

    def _record(self, device: str) -> DeviceRecord:
        """An empty one for a device that has just been forgotten."""
        return self._records.devices.get(device) or DeviceRecord()

    def _manages(self, device: str) -> bool:
        if device in self._known_hosts:
            return False
        own = intent.stated(self._record(device).attributes.get("", {}))
        role = own.get("role", "")
        return is_management_switch(role, intent.of_device(self._records.intent, own, role))

    def _computes(self, device: str) -> bool:
        role = self._records.attribute(device, "role")
        seen_as_host = self._record(device).computes or self._records.attribute(device, "node_type") == "host"
        return role == "host" or (role not in ROLE_TIERS and seen_as_host)

    def _claims(self, device: str, ports_of: Callable[[str], _Ports]) -> list[ResolvedReport]:
        record, own, claims = self._record(device), ports_of(device), []
        for report in (*record.planned.values(), *record.seen.values()):
            theirs = ports_of(report.peer_device)
            near, far = own[report.port], theirs[report.peer_port_id]
            if far.component not in theirs.known:
                far = _described_port(report, theirs)
            suspect = is_management_port(near.component or "") or is_management_port(far.component or "")
            if suspect and (self._is_left_out(near) or self._is_left_out(far)):
                self._left_out_by[far.device].add(device)
            elif device != far.device:
                claims.append(ResolvedReport(report, near, far))
        return claims

    def _is_left_out(self, port: Place) -> bool:
        """The graph holds no cable to a switch's management port."""
        return is_management_port(port.component or "") and port.device not in self._known_hosts

    def _ports_of(self, device: str) -> _Ports:
        return _Ports(device, self._record(device), self._cabling.ports(device))

    def _note_unwatched(self, devices: set[str]) -> None:
        """What the cables tell of a device that is known only from its neighbours."""
        self._servers -= devices
        self._rdma_switches -= devices
        for name in devices - self._known_hosts - self._management:
            if self._is_known(name):
                continue
            if any(is_server_port(own.component or "") for own, _ in self.cables(name)):
                self._servers.add(name)
            elif any(far.device in self._known_hosts and self._records.is_rdma(far) for _, far in self.cables(name)):
                self._rdma_switches.add(name)

    def _is_known(self, device: str) -> bool:
        return self._record(device).monitored or bool(self._records.attribute(device, "role"))

    def _rank(self) -> dict[str, int]:
        roles = ((name, self._records.attribute(name, "role")) for name in self._records.devices)
        stated = {name: ROLE_TIERS[role] for name, role in roles if role in ROLE_TIERS}
        stated |= dict.fromkeys(self._rdma_switches, ROLE_TIERS["leaf"]) | dict.fromkeys(self.hosts, 0)
        return rank(stated, self.adjacent, self._is_known, self._management)


def _described_port(report: Neighbour, ports: _Ports) -> Place:
    """The far end, where its device knows no port by the id that was advertised."""
    advertised, description = report.peer_port_id, report.peer_port_description
    if ports[description].component in ports.known:
        return ports[description]
    is_mac = bool(_MAC_ADDRESS.fullmatch(advertised))
    if advertised and not is_mac and not advertised.isdigit():
        return ports[advertised]
    # lldpd describes a port by its name unless told otherwise; any other description is free text.
    named = is_mac and re.fullmatch(r"[a-z][\w.]*\d", description)
    return ports[description] if named else Place(report.peer_device)
