"""Ports that should behave alike, as arrays for comparing them all at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from grayline.model.names import Place
from grayline.processor.correlate.graph import Graph
from grayline.processor.correlate.levels import LevelStore
from grayline.processor.series import Array, group_medians

MIN_GROUP = 4
MAJORITY = 0.7


class Odd(NamedTuple):
    port: Place
    value: float
    # What most of its peers have.
    usual: float


class PortGroups:
    """A switch's uplinks are one group, its downlinks another, and the NICs on those downlinks a third."""

    def __init__(self, graph: Graph, levels: LevelStore) -> None:
        self._graph, self._levels, self._known_rows = graph, levels, len(levels.table.row_names)
        members: list[list[Place]] = []
        uplinks: list[bool] = []
        for switch in graph.switch_names():
            down = graph.downlinks(switch)
            nics = [far for port in down if (far := graph.peer(port)) and far.device in graph.hosts]
            for ports, is_uplink in ((graph.uplinks(switch), True), (down, False), (nics, False)):
                members.append([port for port in ports if port.component])
                uplinks.append(is_uplink)
        self.ports = [port for group in members for port in group]
        self.rows = levels.rows(self.ports)
        self.groups = np.repeat(np.arange(len(members)), [len(group) for group in members]).astype(np.intp)
        self.is_uplink: Array = np.array(uplinks, bool)[self.groups]
        self._members = {port: group for group in members for port in group}
        self._host_rows: dict[str, tuple[Array, Array, Array]] = {}

    def fits(self, graph: Graph, levels: LevelStore) -> bool:
        return graph is self._graph and len(levels.table.row_names) == self._known_rows

    def peers_of(self, port: Place) -> list[Place]:
        """Its group, or for a port that is in none the other ports of its device."""
        group = self._members.get(port) or self._levels.places(port.device, "oper_up")
        return [peer for peer in group if peer != port]

    def peer_median(self, port: Place, metric: str) -> float | None:
        values = self._levels.values(self._levels.rows(self.peers_of(port)), metric)
        known = values[np.isfinite(values)]
        return float(np.median(known)) if len(known) >= 2 else None

    def odd_ones(self, metric: str) -> list[Odd]:
        """The ports whose setting differs from the one that a clear majority of their group has."""
        values = self._levels.values(self.rows, metric)
        usual = group_medians(self.groups, values, MIN_GROUP)
        agreeing = np.bincount(self.groups, values == usual)[self.groups]
        measured = np.bincount(self.groups, np.isfinite(values))[self.groups]
        odd = np.flatnonzero(np.isfinite(usual) & (values != usual) & (agreeing >= MAJORITY * measured))
        return sorted(Odd(self.ports[each], float(values[each]), float(usual[each])) for each in odd.tolist())

    def host_rows(self, hosts: Iterable[str]) -> tuple[Array, Array, Array]:
        """The rows of these hosts' NICs, of the switch ports facing them, and of their GPUs."""
        parts = [self._rows_of_host(host) for host in hosts] or [self._rows_of_host("")]
        nics, ports, gpus = map(np.concatenate, zip(*parts, strict=True))
        return nics, ports, gpus

    def _rows_of_host(self, host: str) -> tuple[Array, Array, Array]:
        if host not in self._host_rows:
            levels, table = self._levels, self._levels.table
            own = sorted(table.rows_of_device.get(host, []), key=table.row_names.__getitem__)
            gpus = [row for row in own if table.row_names[row].partition("\t")[2].startswith("gpu")]
            facing = [far for _, far in self._graph.cables(host) if self._graph.tier(far.device)]
            nics = np.array([row for row in own if row not in gpus], np.intp)
            self._host_rows[host] = nics, levels.rows(facing), np.array(gpus, np.intp)
        return self._host_rows[host]
