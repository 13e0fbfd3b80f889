"""What depends on a component, by the published topology."""

from grayline.gateway.readmodel.fabric import FabricMap
from grayline.model.evidence import Cable
from grayline.model.facts import Job
from grayline.model.names import Place


class Reach:
    """Valid until the fabric's `version` changes."""

    def __init__(self, fabric: FabricMap) -> None:
        self._fabric = fabric
        self.version = fabric.version
        self._below: dict[str, frozenset[str]] = {}

    def cables(self, place: Place) -> list[Cable]:
        ports = self._fabric.devices[place.device].ports
        return [
            Cable(Place(place.device, port.name), port.peer)
            for port in ports
            if port.peer and place.component in (None, port.name)
        ]

    def leaves(self, host: str) -> list[str]:
        cables = self.cables(Place(host)) if host in self._fabric.devices else []
        return sorted({cable.b.device for cable in cables if self._is_above(cable.b.device, host)})

    def cut_off(self, place: Place) -> list[Place]:
        return sorted(
            {end for cable in self.cables(place) for end in (cable.a, cable.b) if self._tier(end.device) == 0}
        )

    def fewer_paths(self, place: Place) -> list[str]:
        exposed = frozenset[str]().union(*self._host_sets(self.cables(place)))
        return sorted(exposed - {nic.device for nic in self.cut_off(place)})

    def jobs(self, place: Place) -> list[Job]:
        """Traffic climbs no higher than it must, so a job uses a link only if it has hosts below it and elsewhere."""
        running, cables = self._fabric.running.values(), self.cables(place)
        if self._tier(place.device) == 0 and (place.component is None or not cables):
            return [job for job in running if place.device in job.nodes and _holds(job, place)]
        if place.component is None:
            cables = [cable for cable in cables if self._is_above(place.device, cable.b.device)]
        sets = self._host_sets(cables)
        return [
            job
            for job in running
            if any(not hosts.isdisjoint(job.nodes) and not hosts.issuperset(job.nodes) for hosts in sets)
        ]

    def _host_sets(self, cables: list[Cable]) -> set[frozenset[str]]:
        lower_ends = {
            each.b.device if self._is_above(each.a.device, each.b.device) else each.a.device for each in cables
        }
        return set(map(self._hosts_below, lower_ends))

    def _hosts_below(self, device: str) -> frozenset[str]:
        if device not in self._below:
            if self._tier(device) == 0:
                self._below[device] = frozenset([device])
            else:
                far = {port.peer.device for port in self._fabric.devices[device].ports if port.peer}
                below = {self._hosts_below(each) for each in far if self._is_above(device, each)}
                self._below[device] = frozenset[str]().union(*below)
        return self._below[device]

    def _tier(self, device: str) -> int | None:
        view = self._fabric.devices.get(device)
        return view.tier if view else None

    def _is_above(self, upper: str, lower: str) -> bool:
        high, low = self._tier(upper), self._tier(lower)
        return high is not None and low is not None and high > low


def _holds(job: Job, place: Place) -> bool:
    index = (place.component or "").removeprefix("gpu")
    if index == place.component or not index.isdecimal() or len(job.gpus) != len(job.nodes):
        return True
    return int(index) in job.gpus[job.nodes.index(place.device)]
