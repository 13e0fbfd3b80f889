"""Who pauses whom. Pauses are followed to the port that pauses while its device is not itself paused."""

from collections import defaultdict
from functools import partial
from operator import itemgetter

import numpy as np

from grayline.model.clock import MINUTE
from grayline.model.names import Place, in_order
from grayline.processor.state.anomalies import earliest_onsets
from grayline.processor.state.fabric import Fabric
from grayline.processor.symptoms.index import Symptom, Symptoms
from grayline.processor.symptoms.measures import PAUSES_RECEIVED, PAUSES_SENT, WATCHDOG

# The longest pause that one frame can ask for, in bits; a second frame usually ends it early.
_BITS_PER_PAUSE_FRAME = 65535 * 512 / 2
# A switch passes on more pauses than it receives when many senders share one exit, but not many times more.
_PASSED_ON = 0.25
# Shares of time paused. Above UNBROKEN it is a storm whatever else is seen; above HEAVY, if nothing else explains it.
UNBROKEN, HEAVY = 0.85, 0.4
_STEADY, _STEADY_POLLS = 0.9, 2
_WAITS_COMPARED = 4
_STORMED = "pfc_watchdog_stormed"
# A storm can come in spells, with up to this long between them.
SPELLS_APART = 2 * MINUTE


def facing(fabric: Fabric, port: Place) -> Place:
    """The far end, or the port itself if that is unknown."""
    return fabric.graph.peer(port) or port


def observe_watchdog(fabric: Fabric, symptoms: Symptoms) -> None:
    """The watchdog can end and restart one storm hundreds of times."""
    for event in reversed(fabric.logged("pfc_watchdog", fabric.tick - MINUTE)):
        if event.fields.get("event") == "storm":
            symptoms.add(WATCHDOG, [fabric.place(event.device, event.fields["port"])], Symptom(event.time))


class PauseGraph:
    """`pausing` holds each port that is pausing its neighbour, whichever end measured it, and since when."""

    def __init__(self, fabric: Fabric, symptoms: Symptoms) -> None:
        self._fabric, self._stormed = fabric, symptoms.at(WATCHDOG)
        # The watchdog's state is polled seldom, so it stays a symptom long after it has read as calm.
        storming = {port: since for port, since in symptoms.at(_STORMED).items() if fabric.series.value(port, _STORMED)}
        paused = storming | earliest_onsets(symptoms.at(each) for each in PAUSES_RECEIVED if each != _STORMED)
        onsets, nics = earliest_onsets(map(fabric.anomalous, PAUSES_SENT)), []
        peer, hosts = fabric.graph.peer, fabric.graph.hosts
        for port, since in paused.items():
            sender = peer(port) or port
            if port.device in hosts and (sender == port or sender.device not in fabric.presence.devices):
                nics.append(port)
                if sender == port:
                    continue
            if onsets.setdefault(sender, since) > since:
                onsets[sender] = since
        # NICs that are paused, by a switch that is unknown or is not monitored.
        self._paused_nics = in_order(nics)
        self._shares: dict[Place, float] = {}
        self._loudest: dict[str, list[tuple[float, Place]]] = {}
        self._on_device: dict[str, list[Place]] = defaultdict(list)
        self.pausing = {port: onsets[port] for port in self._measure(in_order(onsets))} if onsets else {}
        for port in self.pausing:
            self._on_device[port.device].append(port)

    def paused_beyond_sight(self) -> list[Place]:
        return self._paused_nics

    def share(self, port: Place) -> float:
        """The share of time for which `port` holds back its neighbour, at its highest of late."""
        if port not in self._shares:
            self._measure([port])
        return self._shares[port]

    def at_least(self, share: float) -> list[Place]:
        """The pausing ports that hold back their neighbours for that share of the time."""
        return [port for port in self.pausing if self._shares[port] >= share]

    def _measure(self, ports: list[Place]) -> list[Place]:
        """Works out the shares of many ports at once, since a storm has thousands. Returns those whose link is up."""
        fabric, series = self._fabric, self._fabric.series
        fars = [fabric.graph.peer(port) or port for port in ports]
        near, far = series.rows(ports), series.rows(fars)
        highest = partial(series.peaks, since=fabric.tick - SPELLS_APART)
        shares = np.fmax(highest(near, "pfc_tx_seconds"), highest(far, "pfc_rx_seconds"))
        if np.isnan(shares).any():
            frames = np.fmax(highest(near, "pfc_tx_frames"), highest(far, "pfc_rx_frames"))
            speed = np.where((own := series.values(near, "link_speed")) > 0, own, series.values(far, "link_speed"))
            by_frames = np.minimum(
                np.where((frames > 0) & (speed > 0), frames, np.nan) * _BITS_PER_PAUSE_FRAME / speed, 1
            )
            shares = np.where(np.isnan(shares), by_frames, shares)
            for each in np.flatnonzero(np.isnan(shares)).tolist():
                shares[each] = self._share_by_waiting(fars[each])
        shares[series.values(far, _STORMED) > 0] = 1
        if self._stormed:
            shares[[each in self._stormed for each in fars]] = 1
        self._shares.update(zip(ports, shares.tolist(), strict=True))

        plainly_up = (series.last_values(near, "oper_up") == 1) & (series.last_values(far, "oper_up") == 1)
        changed = fabric.ports.ports
        return [
            port
            for port, far_end, up in zip(ports, fars, plainly_up.tolist(), strict=True)
            if (up and port not in changed and far_end not in changed) or fabric.link_is_up(port)
        ]

    def _share_by_waiting(self, port: Place) -> float:
        """A tick of transmit wait has no fixed length, so the share is the throughput that was lost.

        It is taken when the port waited most, since in a checkpoint it neither sends nor waits.
        """
        series, since = self._fabric.series, self._fabric.anomalous_since(port, "transmit_wait")
        sent = series.current(port, "tx_bytes") or series.current(port, "rdma_tx_bytes")
        if since is None or sent is None or not sent.baseline:
            return 0.0
        time, _ = max(series.history(port, "transmit_wait")[-_WAITS_COMPARED:], key=lambda point: point[::-1])
        return max(1 - dict(series.history(port, sent.metric)).get(time, sent.value) / sent.baseline, 0)

    def is_origin(self, port: Place) -> bool:
        """A host forwards nothing, so its NIC always is. A switch is if nothing is pausing it in turn."""
        fabric = self._fabric
        if port.device in fabric.graph.hosts or fabric.graph.peer(port) is None:
            return True
        threshold = _PASSED_ON * self.share(port)
        # Nearly always, one of the ports that are known to be pausing settles it.
        for share, near in self._loudest_exits(port.device):
            if share >= threshold and near != port:
                return False
        exits = [far for near, far in fabric.graph.cables(port.device) if near != port]
        self._measure(exits)
        return all(self._shares[far] < threshold for far in exits)

    def _loudest_exits(self, device: str) -> list[tuple[float, Place]]:
        """The two ports of `device` that are paused most, as far as that has been measured."""
        if device not in self._loudest:
            exits = [(self._shares.get(far, -1), near) for near, far in self._fabric.graph.cables(device)]
            self._loudest[device] = sorted(exits, key=itemgetter(0))[-2:]
        return self._loudest[device]

    def spread_from(self, origins: list[Place]) -> list[Place]:
        """The other pausing ports that `origins` account for, nearest first."""
        reached = dict.fromkeys(origins)
        graph, queue, visited = self._fabric.graph, list(origins), set()
        for port in queue:
            device = (graph.peer(port) or port).device
            if device not in visited and device not in graph.hosts:
                visited.add(device)
                passed_on = [each for each in self._on_device.get(device, ()) if each not in reached]
                passed_on = [each for each in passed_on if not self._outdoes_its_exits(each)]
                reached |= dict.fromkeys(passed_on)
                queue += passed_on
        return list(reached)[len(origins) :]

    def _outdoes_its_exits(self, port: Place) -> bool:
        """Light pauses elsewhere on a switch do not account for a storm at one of its ports."""
        return self._shares[port] >= UNBROKEN and self._fabric.graph.peer(port) is not None and self.is_origin(port)

    def is_steady(self, port: Place) -> bool:
        """Whether every one of its last polls shows nearly the same share of pauses."""
        series, far = self._fabric.series, facing(self._fabric, port)
        shares = (series.history(port, "pfc_tx_seconds") or series.history(far, "pfc_rx_seconds"))[-_STEADY_POLLS:]
        return bool(shares) and min(value for _, value in shares) >= _STEADY * self.share(port)

    def cycle(self, ports: list[Place]) -> list[Place]:
        """Those of `ports` that lie on or between rings of devices each waiting for the next."""
        while True:
            senders = {port.device for port in ports}
            waiting = {facing(self._fabric, port).device for port in ports}
            ring = [port for port in ports if port.device in waiting and facing(self._fabric, port).device in senders]
            if len(ring) == len(ports):
                return ring
            ports = ring
