"""Standing differences from the rest of the fleet: NICs on the wrong rail, and odd versions."""

from collections import Counter, defaultdict
from operator import itemgetter

import msgspec

from grayline.model.names import Place
from grayline.processor.diagnose.naming import fingerprint
from grayline.processor.state.fabric import Fabric
from grayline.processor.symptoms.index import Symptom, Symptoms
from grayline.processor.symptoms.measures import MISWIRED, ODD_VERSION
from grayline.processor.symptoms.speed_and_mtu import audit_due

_VERSIONS = {"firmware": "firmware", "driver_version": "driver", "os_version": "operating system"}
MIN_MAJORITY = 3
MAJORITY = 0.75
# An audit reads every record, so a large fleet waits longer between two: five minutes for 15,000 devices.
REST_PER_DEVICE = 20


class OddVersion(msgspec.Struct):
    what: str
    version: str
    usual: str
    agreeing: int
    places: list[Place]

    @property
    def fingerprint(self) -> str:
        return f"version/{self.what} {self.version}"


class DriftTracker(msgspec.Struct):
    """Both depend on the records alone, so they are looked for only when those have changed."""

    audited: int = -1
    audited_at: int = 0
    miswired: dict[str, list[Place]] = {}
    versions: list[OddVersion] = []
    since: dict[str, int] = {}

    def observe(self, fabric: Fabric, symptoms: Symptoms) -> None:
        rested = fabric.tick >= self.audited_at + REST_PER_DEVICE * len(fabric.records.devices)
        if audit_due(fabric) and rested and self.audited != fabric.records.version:
            self.audited_at = fabric.tick
            self.audited, self.miswired, self.versions = (
                fabric.records.version,
                _miswired(fabric),
                _odd_versions(fabric),
            )
        found = [(fingerprint("rails", Place(host)), MISWIRED) for host in self.miswired]
        found += [(odd.fingerprint, ODD_VERSION) for odd in self.versions]
        self.since = {about: self.since.get(about, fabric.tick) for about, _ in found}
        for about, measure in found:
            # One part can be odd in several ways, so the place of the symptom is its fingerprint.
            symptoms.add(measure, [Place(about)], Symptom(self.since[about]))


def _miswired(fabric: Fabric) -> dict[str, list[Place]]:
    """A NIC is on the wrong rail if its like are rare on its leaf, and its host has the NIC that belongs there."""
    graph, found = fabric.graph, {}
    usual = {leaf: graph.usual_nics(leaf) for leaf in graph.switch_names()}
    railed = {name for names in usual.values() for name in names}
    strays = {leaf: railed.difference(names) for leaf, names in usual.items()}
    for host in sorted(graph.hosts):
        cables = graph.cables(host)
        own = {nic.component for nic, _ in cables}
        wrong = [
            nic
            for nic, far in cables
            if _against_plan(fabric, nic, far)
            or (nic.component in strays.get(far.device, ()) and own.intersection(usual[far.device]))
        ]
        if wrong:
            found[host] = wrong
    return found


def _against_plan(fabric: Fabric, nic: Place, far: Place) -> bool:
    records = fabric.records
    planned = records.devices[nic.device].planned.get(nic.component or "")
    rails = {records.attribute(leaf, "rail") for leaf in (far.device, planned.peer_device)} if planned else set()
    return len(rails - {""}) == 2


def _odd_versions(fabric: Fabric) -> list[OddVersion]:
    """Like is compared with like: the same part, in the same slot, of the same kind of machine, at the same site."""
    groups: dict[tuple[str, object, object], list[tuple[str, str, str]]] = defaultdict(list)
    for device, record in sorted(fabric.records.devices.items()):
        parts = record.attributes
        own, first_gpu = parts.get("", {}), min((name for name in parts if name[:3] == "gpu"), default=None)
        gpu = parts[first_gpu].get("model", "") if first_gpu else ""
        machine = (own.get("site", ""), own.get("os", ""), own.get("model", ""), gpu, fabric.graph.role(device))
        for component in sorted(parts):
            attributes = parts[component]
            for name in _VERSIONS:
                if version := attributes.get(name):
                    part = attributes.get("model") or component, attributes.get("driver", "")
                    groups[name, machine, part].append((device, component, version))
    odd: dict[tuple[str, str], OddVersion] = {}
    for (name, _, _), members in groups.items():
        usual, agreeing = Counter(map(itemgetter(2), members)).most_common(1)[0]
        if MAJORITY * len(members) <= agreeing < len(members):
            if len({device for device, _, version in members if version == usual}) < MIN_MAJORITY:
                continue
            for device, component, version in members:
                if version != usual:
                    found = odd.setdefault((name, version), OddVersion(_VERSIONS[name], version, usual, agreeing, []))
                    found.places.append(Place(device, component or None))
    return [msgspec.structs.replace(each, places=sorted(each.places)) for _, each in sorted(odd.items())]
