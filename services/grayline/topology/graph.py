"""The questions that every service asks of the cabling, each answered once.

The correlator resolves the graph from what devices report (resolved.py), and the other services read what it publishes
(view.py). Those two supply the cables and the tiers, and nothing that follows from them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

from grayline.model.names import Place
from grayline.topology.roles import is_management_port, outranks


class Graph(ABC):
    # Like `tier`, but None for a management switch.
    _fabric_tier: Callable[[str], int | None]

    def __init__(self) -> None:
        self._below: dict[str, frozenset[str]] = {}
        self._unions: dict[frozenset[frozenset[str]], frozenset[str]] = {}

    @abstractmethod
    def cables(self, device: str) -> list[tuple[Place, Place]]:
        """(own port, far end) pairs, in order."""

    @abstractmethod
    def adjacent(self, device: str) -> tuple[str, ...]:
        """The devices that it is cabled to, in no order."""

    @abstractmethod
    def peer(self, port: Place) -> Place | None:
        """The far end; its component is null where LLDP's port id could not be resolved."""

    @abstractmethod
    def tier(self, device: str) -> int | None:
        """Hops from the nearest host."""

    @abstractmethod
    def is_management_switch(self, device: str) -> bool: ...

    def is_host(self, device: str) -> bool:
        return self._fabric_tier(device) == 0

    def is_above(self, upper: str, lower: str) -> bool:
        return outranks(self._fabric_tier(upper), self._fabric_tier(lower))

    def is_management(self, port: Place) -> bool:
        """Whether either end of its cable is a switch's management port, or is on a management switch."""
        peer = self.peer(port)
        return self._is_management_end(port) or (peer is not None and self._is_management_end(peer))

    def _is_management_end(self, end: Place) -> bool:
        named = is_management_port(end.component or "") and not self.is_host(end.device)
        return named or self.is_management_switch(end.device)

    def ends(self, port: Place) -> list[Place]:
        """The link's known ends."""
        peer = self.peer(port)
        return sorted([port, peer]) if peer is not None and peer.component else [port]

    def above(self, device: str) -> list[str]:
        """The switches that it is cabled up to, in no order."""
        tier_of, own = self._fabric_tier, self._fabric_tier(device)
        return [name for name in self.adjacent(device) if outranks(tier_of(name), own)]

    def below(self, device: str) -> list[str]:
        """The devices that it is cabled down to, in no order."""
        tier_of, own = self._fabric_tier, self._fabric_tier(device)
        return [name for name in self.adjacent(device) if outranks(own, tier_of(name))]

    def uplinks(self, device: str) -> list[Place]:
        above = set(self.above(device))
        return [port for port, peer in self.cables(device) if peer.device in above]

    def downlinks(self, device: str) -> list[Place]:
        below = set(self.below(device))
        return [port for port, peer in self.cables(device) if peer.device in below]

    def lower_end(self, port: Place) -> Place:
        """A spine's port is some leaf's uplink. Where the far end is not known to be lower, the port itself."""
        peer = self.peer(port)
        return peer if peer is not None and self.is_above(port.device, peer.device) else port

    def hosts_below(self, device: str) -> frozenset[str]:
        """A host is below itself."""
        if device not in self._below:
            own = frozenset([device] if self.is_host(device) else [])
            parts = frozenset([own, *map(self.hosts_below, self.below(device))])
            # The switches of one tier mostly have the same hosts below them, and share one set.
            if parts not in self._unions:
                self._unions[parts] = frozenset().union(*parts)
            self._below[device] = self._unions[parts]
        return self._below[device]

    def _forget_hosts_below(self) -> None:
        self._below.clear()
        self._unions.clear()
