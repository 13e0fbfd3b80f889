"""Makes the view of a device: its cables and their states, its intent, its configuration and its signal quality."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from math import isnan

import numpy as np

from grayline.model.names import Place
from grayline.model.telemetry import intent
from grayline.model.telemetry.facts import Neighbour
from grayline.model.telemetry.intent import Properties
from grayline.model.topology import DeviceView, PortView
from grayline.processor.diagnose.evidence import rounded
from grayline.processor.publish.link_quality import NO_SIGNAL, LinkQualityBook
from grayline.processor.state.fabric import Fabric
from grayline.topology.records import DeviceRecord

# The series of this many devices are read together.
_AT_ONCE = 100
# Whether a port is up and is enabled, its speed and its MTU.
_State = tuple[bool | None, bool | None, float | None, int | None]
_NOTHING: tuple[Properties, Properties] = {}, {}
# Values are float32, which cannot hold 400e9 exactly.
_round = lru_cache(maxsize=256)(rounded)


def device_views(
    fabric: Fabric, quality: LinkQualityBook, devices: Sequence[str], reporting: Container[str]
) -> Iterator[DeviceView]:
    for start in range(0, len(devices), _AT_ONCE):
        surveys = [_Survey(fabric, quality, device) for device in devices[start : start + _AT_ONCE]]
        states = _states(fabric, [port for survey in surveys for port in survey.ports])
        yield from (survey.view(states, survey.device in reporting) for survey in surveys)


def _states(fabric: Fabric, ports: list[Place]) -> Iterator[_State]:
    rows = fabric.series.rows(ports)
    enabled, speeds, configured, mtus = (
        fabric.series.last_values(rows, metric) for metric in ("admin_up", "link_speed", "speed", "mtu")
    )
    return zip(
        fabric.are_up(ports, rows),
        [None if isnan(each) else each == 1 for each in enabled.tolist()],
        [None if isnan(each) else _round(each) for each in np.where(np.isnan(speeds), configured, speeds).tolist()],
        [None if isnan(each) else int(each) for each in mtus.tolist()],
        strict=True,
    )


@lru_cache(maxsize=1 << 10)
def _stated_and_measured(attributes: tuple[tuple[str, str], ...]) -> tuple[Properties, Properties]:
    """Most ports say the same, and their views share these."""
    ordered = dict(sorted(attributes))
    return intent.stated(ordered), intent.measured(ordered)


class _Survey:
    def __init__(self, fabric: Fabric, quality: LinkQualityBook, device: str) -> None:
        self._fabric, self._quality, self.device = fabric, quality, device
        self._role = fabric.graph.role(device)
        record = fabric.records.devices.get(device) or DeviceRecord()
        self._attributes = _by_component(record)
        self._planned, self._seen = (
            {record.resolve(port): cable for port, cable in cables.items()} if record.aliases else cables
            for cables in (record.planned, record.seen)
        )
        self._rdma_devices = record.rdma_devices() if device in fabric.graph.hosts else {}
        self._cables = {cable[0].component: cable for cable in fabric.graph.cables(device) if cable[0].component}
        listing = fabric.series.components.listing(device)
        polled = compress(listing.components.names, fabric.series.reported(listing.rows, "oper_up").tolist())
        self._names = sorted({*polled, *self._cables, *self._planned, *self._seen})
        self.ports = [
            self._cables[name][0] if name in self._cables else Place(device, name or None) for name in self._names
        ]

    def view(self, states: Iterator[_State], reporting: bool) -> DeviceView:
        """Takes a state for each of its ports."""
        fabric, device, own = self._fabric, self.device, self._attributes.get("", {})
        stated, facts = _stated_and_measured(tuple(own.items()))
        on_ports, elsewhere = self._sessions()
        named = {"", *self._names}
        parts = (
            (name, _stated_and_measured(tuple(values.items()))[1])
            for name, values in self._attributes.items()
            if name not in named
        )
        return DeviceView(
            name=device,
            role=self._role,
            tier=fabric.graph.tier(device),
            # Whatever an InfiniBand switch runs, it is changed through its fabric manager.
            os=own.get("managed_by") or own.get("os", ""),
            site=own.get("site", ""),
            plane=own.get("plane", ""),
            rack=own.get("rack", ""),
            rail=fabric.graph.rail_at(Place(device)),
            reporting=reporting,
            ports=[self._port(name, next(states), on_ports.get(name)) for name in self._names],
            intent=intent.of_device(fabric.records.intent, stated, self._role),
            facts=facts,
            parts={name: measured for name, measured in parts if measured},
            sessions=dict(sorted(elsewhere.items())),
        )

    def _sessions(self) -> tuple[dict[str | None, bool], dict[str, bool]]:
        """Whether all those over each port are up, and whether each BGP session that runs over no known port is."""
        on_ports: dict[str | None, bool] = {}
        elsewhere = {}
        for session in self._fabric.sessions.of(self.device):
            if port := self._fabric.session_port(session):
                on_ports[port.component] = session.up and on_ports.get(port.component, True)
            elif session.protocol == "bgp" and (session.up or session.drops):
                elsewhere[session.peer] = session.up
        return on_ports, elsewhere

    def _port(self, name: str, state: _State, session_up: bool | None) -> PortView:
        cable, own, scopes = self._cables.get(name), self._attributes.get(name), self._fabric.records.intent
        peer, signal = (cable[1], self._quality.of(cable[0])) if cable else (None, NO_SIGNAL)
        stated, facts = _stated_and_measured(tuple(own.items())) if own else _NOTHING
        is_rdma = self._role == "host" and (signal.rdma or "link_layer" in facts)
        up, enabled, speed, mtu = state
        return PortView(
            name=name,
            peer=peer,
            up=up,
            enabled=enabled,
            session_up=session_up,
            speed=speed,
            mtu=mtu,
            planned=self._far_end(self._planned[name], peer) if name in self._planned else None,
            seen=self._far_end(self._seen[name], peer) if name in self._seen else None,
            intent=intent.of_port(scopes, stated, self._role, name) if scopes else stated,
            facts=facts,
            rdma_device=self._rdma_devices.get(name) or (name if is_rdma else ""),
            measured=signal.measured,
            beyond=signal.beyond,
            priority=signal.priority,
        )

    def _far_end(self, cable: Neighbour, peer: Place | None) -> Place:
        if peer and peer.device == cable.peer_device and peer.component == cable.peer_port_id:
            return peer
        return Place(cable.peer_device, self._fabric.records.resolve(cable.peer_device, cable.peer_port_id))


def _by_component(record: DeviceRecord) -> Mapping[str, Mapping[str, str]]:
    """An attribute may have come before the alias that tells whose it is."""
    if record.aliases.keys().isdisjoint(record.attributes):
        return record.attributes
    merged: dict[str, dict[str, str]] = {}
    for name, values in sorted(record.attributes.items(), key=lambda each: each[0] not in record.aliases):
        merged.setdefault(record.resolve(name), {}).update(values)
    return merged
