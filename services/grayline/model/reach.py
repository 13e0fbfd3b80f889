"""Which hosts depend on a port or a device, by the cabling alone."""

from collections.abc import Iterable
from typing import Protocol

from grayline.model.evidence import Cable
from grayline.model.names import Place


class Tiered(Protocol):
    """A fabric whose hosts are tier 0."""

    def cables(self, device: str) -> Iterable[tuple[Place, Place]]:
        """(own port, far end) pairs."""

    def tier(self, device: str) -> int | None: ...

    def is_above(self, upper: str, lower: str) -> bool: ...

    def hosts_below(self, device: str) -> frozenset[str]: ...


def cables_at(fabric: Tiered, place: Place) -> list[Cable]:
    return [Cable(near, far) for near, far in fabric.cables(place.device) if place.component in (None, near.component)]


def hosts_behind(fabric: Tiered, cables: Iterable[Cable]) -> set[frozenset[str]]:
    """For each cable, the hosts at or below its lower end."""
    lower_ends = {each.b.device if fabric.is_above(each.a.device, each.b.device) else each.a.device for each in cables}
    return set(map(fabric.hosts_below, lower_ends))


def cut_off(fabric: Tiered, place: Place) -> list[Place]:
    """The NICs that lose their link if it fails."""
    ends = {end for cable in cables_at(fabric, place) for end in (cable.a, cable.b)}
    return sorted(end for end in ends if fabric.tier(end.device) == 0)


def fewer_paths(fabric: Tiered, place: Place) -> list[str]:
    """The other hosts whose traffic can pass it."""
    exposed = frozenset[str]().union(*hosts_behind(fabric, cables_at(fabric, place)))
    return sorted(exposed - {nic.device for nic in cut_off(fabric, place)})
