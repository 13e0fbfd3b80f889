"""Which port is cabled to which, settled among reports that may disagree."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from grayline.model.names import Place
from grayline.model.telemetry.facts import Neighbour


class ResolvedReport(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """A report with both of its ends resolved. The far one has no component where LLDP's port id was of no use."""

    report: Neighbour
    near: Place
    far: Place

    def weight(self) -> tuple[bool, int, str, str]:
        """What LLDP saw overrides the plan, and a later sighting an earlier one."""
        return not self.report.planned, self.report.time, self.report.device, self.report.port

    def ports(self) -> tuple[Place, ...]:
        return (self.near,) if self.far.component is None else (self.near, self.far)


class Cabling:
    """The outcome depends only on the present claims. The work of a change grows with the devices that it touches."""

    def __init__(self) -> None:
        self.peers: dict[Place, Place] = {}
        # Each device's cabled ports and their far ends. As pairs they would take four times the memory.
        self._ends: dict[str, tuple[tuple[Place, ...], ...]] = {}
        self.adjacent: dict[str, tuple[str, ...]] = {}
        # By the device that made them, and by the one at their far end.
        self._made: dict[str, list[ResolvedReport]] = {}
        self._named_in: dict[str, list[ResolvedReport]] = defaultdict(list)
        # The ports of the claims that lost to others.
        self._contested: set[Place] = set()

    def cables(self, device: str) -> list[tuple[Place, Place]]:
        ends = self._ends.get(device)
        return list(zip(ends[0], ends[1], strict=True)) if ends else []

    def ports(self, device: str) -> tuple[Place, ...]:
        """The near ends of `cables`."""
        return self._ends[device][0] if device in self._ends else ()

    def reporters_of(self, device: str) -> set[str]:
        return {claim.near.device for claim in self._named_in.get(device, ())}

    def replace(self, claims: Iterable[tuple[str, list[ResolvedReport]]]) -> set[str]:
        """Takes all the claims of some devices, and returns the devices whose cables have changed."""
        disputed: list[Place] = []
        devices: set[str] = set()
        for device, own in claims:
            if own != self._made.get(device, []):
                devices.add(device)
                devices.update(claim.far.device for claim in self._swap(device, own, disputed))
        for claim in sorted(involved := self._disconnect(disputed), key=ResolvedReport.weight):
            self._connect(claim.near, claim.far)
            devices.update((claim.near.device, claim.far.device))
        self._contested.update(
            port for claim in involved if self.peers.get(claim.near) != claim.far for port in claim.ports()
        )
        return set(filter(self._list_cables, devices))

    def forget(self, device: str) -> None:
        """Once no claim names it."""
        for table in (self._ends, self.adjacent, self._made, self._named_in):
            table.pop(device, None)

    def _swap(self, device: str, own: list[ResolvedReport], disputed: list[Place]) -> list[ResolvedReport]:
        """Returns the claims that came or went. The ports that they leave in doubt are added to `disputed`."""
        new, gone = own, set[ResolvedReport]()
        if before := {claim: claim for claim in self._made.get(device, ())}:
            new, gone = [claim for claim in own if claim not in before], before.keys() - set(own)
            # Both lists then hold the same copy of a claim that stays.
            own = [before.get(claim, claim) for claim in own]
        self._made[device] = own
        for claim in gone:
            self._named_in[claim.far.device].remove(claim)
            disputed += claim.ports()
        for claim in new:
            self._named_in[claim.far.device].append(claim)
            if not self._connect_unopposed(claim.near, claim.far):
                disputed += claim.ports()
        return [*gone, *new]

    def _connect_unopposed(self, near: Place, far: Place) -> bool:
        """False if another claim may say something else of either port. Nearly always none does."""
        peers = self.peers
        if far.component is None or (self._contested and not self._contested.isdisjoint((near, far))):
            return False
        if (known := peers.get(near)) is not None or far in peers:
            return known == far
        peers[near], peers[far] = far, near
        return True

    def _disconnect(self, ports: list[Place]) -> set[ResolvedReport]:
        """Frees these ports and those of the claims that compete for them, and returns all those claims."""
        involved = self._involved(ports)
        for port in (*ports, *(port for claim in involved for port in claim.ports())):
            self.peers.pop(port, None)
            self._contested.discard(port)
        return involved

    def _involved(self, ports: Iterable[Place]) -> set[ResolvedReport]:
        """The claims on these ports, and those that compete with them for any port."""
        by_port: dict[Place, list[ResolvedReport]] = defaultdict(list)
        listed: set[str] = set()
        involved: set[ResolvedReport] = set()
        waiting = list(ports)
        while waiting:
            port = waiting.pop()
            if port.device not in listed:
                listed.add(port.device)
                for claim in self._made.get(port.device, ()):
                    by_port[claim.near].append(claim)
                for claim in self._named_in.get(port.device, ()):
                    by_port[claim.far].append(claim)
            for claim in by_port.pop(port, ()):
                if claim not in involved:
                    involved.add(claim)
                    waiting += claim.ports()
        return involved

    def _connect(self, near: Place, far: Place) -> None:
        known = self.peers.get(near)
        if known is not None and known.device == far.device and far.component in (None, known.component):
            return
        for end in (near, far):
            if (old := self.peers.pop(end, None)) is not None:
                self.peers.pop(old, None)
        self.peers[near] = far
        if far.component is not None:
            self.peers[far] = near

    def _list_cables(self, device: str) -> bool:
        """Whether they have changed."""
        made, named_in = self._standing(self._made.get(device, [])), self._standing(self._named_in.get(device, []))
        by_port = {claim.near.component or "": (claim.near, claim.far) for claim in made}
        unnamed = set()
        for claim in named_in:
            if (port := claim.far.component) is None:
                unnamed.add((claim.far, claim.near))
            elif port not in by_port:
                by_port[port] = claim.far, claim.near
        ends = tuple(zip(*sorted(unnamed), *map(by_port.__getitem__, sorted(by_port)), strict=True))
        if ends == self._ends.get(device, ()):
            return False
        if ends:
            self._ends[device], self.adjacent[device] = ends, tuple({far.device for far in ends[1]})
        else:
            del self._ends[device], self.adjacent[device]
        return True

    def _standing(self, claims: list[ResolvedReport]) -> list[ResolvedReport]:
        contested = self._contested
        if not contested:
            return claims
        return [claim for claim in claims if claim.near not in contested or self.peers.get(claim.near) == claim.far]
