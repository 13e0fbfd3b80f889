"""What is on record about each device, as it was reported."""

import re
from sys import intern

import msgspec

from grayline.model.clock import shared_time
from grayline.model.names import Place
from grayline.model.telemetry.facts import Attribute, Facts, Neighbour
from grayline.model.telemetry.intent import FABRIC

_RDMA_DEVICE = re.compile(r"[a-z][a-z\d_]*(/\d+)?")


class DeviceRecord(msgspec.Struct):
    # By component ("" for the device itself), then by name.
    attributes: dict[str, dict[str, str]] = {}
    aliases: dict[str, str] = {}
    # By local port. An entry outlives its LLDP record, since a link that is down has none.
    seen: dict[str, Neighbour] = {}
    planned: dict[str, Neighbour] = {}
    monitored: bool = False
    # It has GPUs, drives or RDMA NICs, or has run a job.
    computes: bool = False

    def __post_init__(self) -> None:
        """A checkpoint repeats each name, and would take twice the memory that the records took before."""
        for cables in (self.seen, self.planned):
            for port, cable in cables.items():
                cables[port] = _with_shared_names(cable)
        for values in (self.aliases, *self.attributes.values()):
            for name, value in values.items():
                values[name] = intern(value)

    def resolve(self, name: str) -> str:
        """The component that `name` stands for."""
        if name not in self.aliases or name in self.aliases.values():
            return name
        # A PCI address may name an RDMA device, which in turn names the netdev.
        return self.aliases.get(self.aliases[name], self.aliases[name])

    def rdma_devices(self) -> dict[str, str]:
        """Of a host, by port. Its other aliases are addresses."""
        return {port: alias for alias, port in sorted(self.aliases.items()) if _RDMA_DEVICE.fullmatch(alias)}


class Records(msgspec.Struct):
    devices: dict[str, DeviceRecord] = {}
    # What the inventory says of many devices at once, by scope.
    intent: dict[str, dict[str, str]] = {}
    # Rises with every change, so that what is derived from the records knows when it is out of date.
    version: int = 0
    # The devices whose records have changed since the graph last took them in.
    touched: set[str] = set()

    def _touch(self, device: str) -> None:
        self.version += 1
        self.touched.add(device)

    def of(self, device: str) -> DeviceRecord:
        record = self.devices.get(device)
        if record is None:
            record = self.devices[device] = DeviceRecord()
            self._touch(device)
        return record

    def attribute(self, device: str, name: str, component: str | None = None) -> str:
        record = self.devices.get(device)
        return record.attributes.get(component or "", {}).get(name, "") if record else ""

    def resolve(self, device: str, name: str) -> str:
        record = self.devices.get(device)
        return name if record is None else record.resolve(name)

    def is_rdma(self, nic: Place) -> bool:
        named = nic.component in self.devices[nic.device].rdma_devices()
        return named or bool(nic.component and self.attribute(nic.device, "link_layer", nic.component))

    def mark_monitored(self, device: str) -> None:
        if not (record := self.of(device)).monitored:
            record.monitored = True
            self._touch(device)

    def mark_computing(self, device: str) -> None:
        if not (record := self.of(device)).computes:
            record.computes = True
            self._touch(device)

    def learn(self, facts: Facts) -> None:
        for alias in facts.aliases:
            self._set(alias.device, self.of(alias.device).aliases, alias.alias, alias.component)
        for attribute in facts.attributes:
            if attribute.device == FABRIC:
                self._set_intent(attribute)
            elif record := self._record_for(attribute):
                values = record.attributes.setdefault(intern(record.resolve(attribute.component)), {})
                self._set(attribute.device, values, attribute.name, attribute.value)
        for neighbour in facts.neighbours:
            if record := self._record_for(neighbour):
                self._set_cable(record.planned if neighbour.planned else record.seen, neighbour)

    def _set_cable(self, cables: dict[str, Neighbour], neighbour: Neighbour) -> None:
        known = cables.get(neighbour.port)
        if is_withdrawal(neighbour):
            # The inventory no longer plans this cable.
            if cables.pop(neighbour.port, None):
                self._touch(neighbour.device)
        elif known is None or neighbour != msgspec.structs.replace(known, time=neighbour.time):
            shared = _with_shared_names(neighbour)
            cables[shared.port] = shared
            self.of(shared.peer_device)
            self._touch(shared.device)

    def _record_for(self, fact: Attribute | Neighbour) -> DeviceRecord | None:
        """Collectors repeat a withdrawal, which must not bring back a device that was forgotten."""
        return self.devices.get(fact.device) or (None if is_withdrawal(fact) else self.of(fact.device))

    def forget(self, devices: set[str]) -> None:
        """With the cables that others reported to them."""
        for device in devices:
            if self.devices.pop(device, None):
                self._touch(device)
        for name, record in self.devices.items():
            for cables in (record.seen, record.planned):
                for port in [port for port, cable in cables.items() if cable.peer_device in devices]:
                    del cables[port]
                    self._touch(name)

    def _set_intent(self, attribute: Attribute) -> None:
        values = self.intent.setdefault(attribute.component, {})
        if values.get(attribute.name) != attribute.value:
            values[attribute.name] = attribute.value
            self.touched.update(self.devices)

    def _set(self, device: str, values: dict[str, str], name: str, value: str) -> None:
        if values.get(name) != value:
            values[intern(name)] = intern(value)
            self._touch(device)


def is_withdrawal(fact: Attribute | Neighbour) -> bool:
    return not (fact.value if isinstance(fact, Attribute) else fact.peer_device)


def _with_shared_names(cable: Neighbour) -> Neighbour:
    """Names repeat all over a fabric; one copy of each saves most of the records' memory."""
    return Neighbour(
        shared_time(cable.time),
        intern(cable.device),
        intern(cable.port),
        intern(cable.peer_device),
        intern(cable.peer_port_id),
        intern(cable.peer_port_description),
        cable.planned,
    )
