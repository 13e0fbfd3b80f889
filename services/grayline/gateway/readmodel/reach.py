"""What depends on a component, by the published topology."""

from grayline.gateway.readmodel.fabric import FabricMap
from grayline.model.facts import Job
from grayline.model.names import Place
from grayline.model.reach import cables_at, hosts_behind


class Reach:
    """It is `Tiered`, and valid until the fabric's `version` changes."""

    def __init__(self, fabric: FabricMap) -> None:
        self._fabric = fabric
        self.version = fabric.version
        self._below: dict[str, frozenset[str]] = {}

    def cables(self, device: str) -> list[tuple[Place, Place]]:
        view = self._fabric.devices.get(device)
        return [(Place(device, port.name), port.peer) for port in view.ports if port.peer] if view else []

    def leaves(self, host: str) -> list[str]:
        return sorted({far.device for _, far in self.cables(host) if self.is_above(far.device, host)})

    def jobs(self, place: Place) -> list[Job]:
        """Traffic climbs no higher than it must, so a job uses a link only if it has hosts below it and elsewhere."""
        running, cables = self._fabric.running.values(), cables_at(self, place)
        if self.tier(place.device) == 0 and (place.component is None or not cables):
            return [job for job in running if place.device in job.nodes and _holds(job, place)]
        if place.component is None:
            cables = [cable for cable in cables if self.is_above(place.device, cable.b.device)]
        sets = hosts_behind(self, cables)
        return [
            job
            for job in running
            if any(not hosts.isdisjoint(job.nodes) and not hosts.issuperset(job.nodes) for hosts in sets)
        ]

    def hosts_below(self, device: str) -> frozenset[str]:
        if device not in self._below:
            if self.tier(device) == 0:
                self._below[device] = frozenset([device])
            else:
                far = {port.peer.device for port in self._fabric.devices[device].ports if port.peer}
                below = {self.hosts_below(each) for each in far if self.is_above(device, each)}
                self._below[device] = frozenset[str]().union(*below)
        return self._below[device]

    def tier(self, device: str) -> int | None:
        view = self._fabric.devices.get(device)
        return view.tier if view else None

    def is_above(self, upper: str, lower: str) -> bool:
        high, low = self.tier(upper), self.tier(lower)
        return high is not None and low is not None and high > low


def _holds(job: Job, place: Place) -> bool:
    index = (place.component or "").removeprefix("gpu")
    if index == place.component or not index.isdecimal() or len(job.gpus) != len(job.nodes):
        return True
    return int(index) in job.gpus[job.nodes.index(place.device)]
