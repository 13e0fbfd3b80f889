"""The shortest way through the fabric from an incident's cause to each place where a symptom was measured."""

from grayline.gateway.readmodel.fabric import FabricMap
from grayline.model.evidence import Cable
from grayline.model.findings import Diagnosis
from grayline.model.names import Place

# Each cable runs from `a` to `b`.
Way = list[Cable]


def symptom_path(fabric: FabricMap, fault: Diagnosis) -> Way:
    """By today's cabling. Where several ways are equally short, traffic may take another."""
    at_fault = {place.device for place in fault.root_cause}
    symptoms = (Place(each.device, each.component) for each in fault.evidence if each.device not in at_fault)
    path: Way = []
    for symptom in dict.fromkeys(symptoms):
        ways = (
            leaving + between + _backwards(arriving)
            for cause in fault.root_cause
            for start, leaving in _exits(fabric, cause)
            for end, arriving in _exits(fabric, symptom)
            if (between := _between(fabric, start, end)) is not None
        )
        shortest: Way = min(ways, key=len, default=[])
        path += shortest
    return list(dict.fromkeys(path))


def _backwards(way: Way) -> Way:
    return [Cable(cable.b, cable.a) for cable in reversed(way)]


def _exits(fabric: FabricMap, place: Place) -> list[tuple[str, Way]]:
    """The devices that a way from `place` can start at: beyond its own cable, and for a switch the switch itself."""
    if (device := fabric.devices.get(place.device)) is None:
        return []
    peers = [port.peer for port in device.ports if port.name == place.component and port.peer]
    exits: list[tuple[str, Way]] = [(peer.device, [Cable(place, peer)]) for peer in peers]
    return exits if device.tier == 0 else [*exits, (device.name, [])]


def _between(fabric: FabricMap, start: str, end: str) -> Way | None:
    """Both ends climb until they meet, as traffic does, so the work does not grow with the fabric."""
    near: dict[str, Way] = {start: []}
    far: dict[str, Way] = {end: []}
    while near and far:
        if met := near.keys() & far.keys():
            return near[min(met)] + _backwards(far[min(met)])
        if _tier(fabric, next(iter(near))) <= _tier(fabric, next(iter(far))):
            near = _one_up(fabric, near)
        else:
            far = _one_up(fabric, far)
    return None


def _tier(fabric: FabricMap, name: str) -> int:
    device = fabric.devices.get(name)
    return -1 if device is None or device.tier is None else device.tier


def _one_up(fabric: FabricMap, ways: dict[str, Way]) -> dict[str, Way]:
    above: dict[str, Way] = {}
    for name, way in ways.items():
        tier = _tier(fabric, name)
        for port in fabric.devices[name].ports if tier > 0 else ():
            if port.peer and port.peer.device not in above and _tier(fabric, port.peer.device) > tier:
                above[port.peer.device] = [*way, Cable(Place(name, port.name), port.peer)]
    return above
