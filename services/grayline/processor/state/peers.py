"""Ports that should behave alike, as arrays for comparing them all at once."""

from collections.abc import Iterable
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from grayline.model.names import Place
from grayline.processor.components import NO_ROW
from grayline.processor.series import Array, group_medians
from grayline.processor.state.store import SeriesStore
from grayline.topology.peers import peer_groups, peers_of, switch_of
from grayline.topology.resolved import ResolvedGraph

MIN_GROUP = 4
MAJORITY = 0.7
_GROUPS_PER_SWITCH = 3


class Odd(NamedTuple):
    port: Place
    value: float
    # What most of its peers have.
    usual: float


class _Switch(NamedTuple):
    # Its groups, end to end, and where each begins and the last ends.
    ports: tuple[Place, ...]
    rows: Array
    bounds: tuple[int, ...]
    # The rows of the far ends of its downlinks.
    lower_rows: Array


class PortGroups:
    """A switch's uplinks are one group, its downlinks another, and the NICs on those downlinks a third."""

    def __init__(self, graph: ResolvedGraph, series: SeriesStore) -> None:
        self._graph, self._series, self._known_rows = graph, series, series.components.row_count
        self._of_switch = {switch: self._groups_of(switch) for switch in graph.switch_names()}
        self._host_rows: dict[str, tuple[Array, Array, Array]] = {}
        # Several rules in turn ask for the rows of one job.
        self._last_asked: dict[tuple[str, ...], tuple[Array, Array, Array]] = {}
        self._climbs: dict[str, Array] = {}
        self._line_up()

    def update(self, changed: set[str]) -> None:
        """Follows the devices that have `changed` in the graph, and those that have new components."""
        graph, components = self._graph, self._series.components
        grown = list(map(components.place_at, range(self._known_rows, components.row_count)))
        self._known_rows = components.row_count
        facing = {far.device for place in grown if (far := graph.peer(place))}
        stale, regrouped = changed | facing | {place.device for place in grown}, False
        for device in stale:
            self._host_rows.pop(device, None)
            self._climbs.pop(device, None)
            if graph.tier(device):
                self._of_switch[device], regrouped = self._groups_of(device), True
            elif self._of_switch.pop(device, None):
                regrouped = True
        if stale:
            self._last_asked = {}
        if regrouped:
            self._line_up()

    def _groups_of(self, switch: str) -> _Switch:
        groups = peer_groups(self._graph, switch)
        ports = tuple(chain.from_iterable(groups))
        lower = self._series.rows(self._graph.peer(port) or Place("") for port in groups.downlinks)
        return _Switch(ports, self._series.rows(ports), (0, *accumulate(map(len, groups))), lower)

    def _line_up(self) -> None:
        """The arrays are replaced, not changed, so whoever keeps one can tell that it is out of date."""
        switches, none = [self._of_switch[switch] for switch in sorted(self._of_switch)], np.empty(0, np.intp)
        self.ports = list(chain.from_iterable(each.ports for each in switches))
        self.rows = np.concatenate([none, *(each.rows for each in switches)])
        sizes = np.diff(np.array([each.bounds for each in switches], np.intp).reshape(-1, _GROUPS_PER_SWITCH + 1))
        self.groups = np.repeat(np.arange(sizes.size), sizes.ravel())
        kinds = np.repeat(np.arange(sizes.size) % _GROUPS_PER_SWITCH, sizes.ravel())
        self.uplinks = np.flatnonzero(kinds == 0)
        # The rows of the upper and the lower end of each link.
        self.link_rows = self.rows[kinds == 1], np.concatenate([none, *(each.lower_rows for each in switches)])

    def peers_of(self, port: Place) -> list[Place]:
        return peers_of(self._graph, port, lambda device: self._series.places(device, "oper_up"))

    def peer_median(self, port: Place, metric: str, at_least: int = 2) -> float | None:
        return self._series.median(self._peer_rows(port), metric, at_least)

    def _peer_rows(self, port: Place) -> Array:
        """Those of `peers_of`, mostly without a walk of the graph."""
        row = self._series.components.row_of(port)
        switch = self._of_switch.get(switch_of(self._graph, port))
        if switch is not None and row != NO_ROW and row in (rows := switch.rows.tolist()):
            own = rows.index(row)
            start, end = next(each for each in pairwise(switch.bounds) if own < each[1])
            return np.concatenate([switch.rows[start:own], switch.rows[own + 1 : end]])
        return self._series.rows(self.peers_of(port))

    def odd_ones(self, metric: str) -> list[Odd]:
        """The ports whose setting differs from the one that a clear majority of their group has."""
        values = self._series.values(self.rows, metric)
        if not np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf):
            return []
        usual = group_medians(self.groups, values, MIN_GROUP)
        agreeing = np.bincount(self.groups, values == usual)[self.groups]
        measured = np.bincount(self.groups, np.isfinite(values))[self.groups]
        odd = np.flatnonzero(np.isfinite(usual) & (values != usual) & (agreeing >= MAJORITY * measured))
        return sorted(Odd(self.ports[each], float(values[each]), float(usual[each])) for each in odd.tolist())

    def uplink_rows(self, switch: str) -> Array:
        """Of both ends of its uplinks."""
        if switch not in self._climbs:
            above = set(self._graph.above(switch))
            cables = (cable for cable in self._graph.cables(switch) if cable[1].device in above)
            self._climbs[switch] = self._series.rows(chain.from_iterable(cables))
        return self._climbs[switch]

    def host_rows(self, hosts: Iterable[str]) -> tuple[Array, Array, Array]:
        """The rows of these hosts' NICs, of the switch ports facing them, and of their GPUs. Never change them."""
        if (names := tuple(hosts)) not in self._last_asked:
            parts = [self._rows_of_host(host) for host in names or [""]]
            nics, ports, gpus = map(np.concatenate, zip(*parts, strict=True))
            self._last_asked = {names: (nics, ports, gpus)}
        return self._last_asked[names]

    def _rows_of_host(self, host: str) -> tuple[Array, Array, Array]:
        if host not in self._host_rows:
            series, listing = self._series, self._series.components.listing(host)
            own = sorted(zip(listing.components.names, listing.rows.tolist(), strict=True))
            gpus = [row for name, row in own if name.startswith("gpu")]
            facing = [far for _, far in self._graph.cables(host) if self._graph.tier(far.device)]
            nics = np.array([row for _, row in own if row not in gpus], np.intp)
            self._host_rows[host] = nics, series.rows(facing), np.array(gpus, np.intp)
        return self._host_rows[host]
