"""Who pauses whom. Pauses are followed to the port that pauses while its device is not itself paused."""

from collections import defaultdict

from grayline.model.clock import MINUTE
from grayline.model.names import Place
from grayline.processor.correlate.fabric import Fabric

PAUSES_SENT = ("pfc_tx_seconds", "pfc_tx_frames")
# On InfiniBand, waiting for credits is being paused.
PAUSES_RECEIVED = ("pfc_rx_seconds", "pfc_watchdog_stormed", "pfc_rx_frames", "transmit_wait")
# The longest pause that one frame can ask for, in bits; a second frame usually ends it early.
_BITS_PER_PAUSE_FRAME = 65535 * 512 / 2
# A switch passes on more pauses than it receives when many senders share one exit, but not many times more.
_PASSED_ON = 0.25


def facing(fabric: Fabric, port: Place) -> Place:
    """The far end, or the port itself if that is unknown."""
    return fabric.graph.peer(port) or port


class PauseGraph:
    """`pausing` holds each port that is pausing its neighbour, whichever end measured it, and since when."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self.pausing = fabric.anomalous(*PAUSES_SENT)
        paused = fabric.anomalous(*PAUSES_RECEIVED)
        # The watchdog can end and restart one storm hundreds of times.
        self._stormed = {
            fabric.place(event.device, event.fields["port"]): event.time
            for event in reversed(fabric.logged("pfc_watchdog", fabric.tick - MINUTE))
            if event.fields.get("event") == "storm"
        }
        for port, since in (self._stormed | paused).items():
            sender = facing(fabric, port)
            self.pausing[sender] = min(since, self.pausing.get(sender, since))
        self.pausing = {port: since for port, since in sorted(self.pausing.items()) if fabric.link_is_up(port)}
        self._on_device: dict[str, list[Place]] = defaultdict(list)
        for port in self.pausing:
            self._on_device[port.device].append(port)

    def share(self, port: Place) -> float:
        """The share of time for which `port` holds back its neighbour."""
        levels, far = self._fabric.levels, facing(self._fabric, port)
        if far in self._stormed or levels.value(far, "pfc_watchdog_stormed"):
            return 1.0
        durations = [levels.value(port, "pfc_tx_seconds"), levels.value(far, "pfc_rx_seconds")]
        if any(each is not None for each in durations):
            return max(each or 0 for each in durations)
        frames = max(levels.value(port, "pfc_tx_frames") or 0, levels.value(far, "pfc_rx_frames") or 0)
        speed = levels.value(port, "link_speed") or levels.value(far, "link_speed")
        if frames and speed:
            return min(frames * _BITS_PER_PAUSE_FRAME / speed, 1)
        return self._share_by_waiting(far)

    def _share_by_waiting(self, port: Place) -> float:
        """A tick of transmit wait has no fixed length, so the share is the throughput that was lost."""
        levels = self._fabric.levels
        sent = levels.current(port, "tx_bytes") or levels.current(port, "rdma_tx_bytes")
        if self._fabric.anomalous_since(port, "transmit_wait") is None or sent is None or not sent.baseline:
            return 0.0
        return max(1 - sent.value / sent.baseline, 0)

    def is_origin(self, port: Place) -> bool:
        """A host forwards nothing, so its NIC always is. A switch is if nothing is pausing it in turn."""
        fabric = self._fabric
        if port.device in fabric.graph.hosts or fabric.graph.peer(port) is None:
            return True
        exits = (far for near, far in fabric.graph.cables(port.device) if near != port)
        return all(self.share(far) < _PASSED_ON * self.share(port) for far in exits)

    def spread_from(self, origins: list[Place]) -> list[Place]:
        """The other pausing ports that `origins` account for, nearest first."""
        reached = dict.fromkeys(origins)
        queue, visited = list(origins), set()
        for port in queue:
            device = facing(self._fabric, port).device
            if device not in visited and device not in self._fabric.graph.hosts:
                visited.add(device)
                passed_on = [each for each in self._on_device.get(device, ()) if each not in reached]
                reached |= dict.fromkeys(passed_on)
                queue += passed_on
        return list(reached)[len(origins) :]

    def cycle(self, ports: list[Place]) -> list[Place]:
        """Those of `ports` that lie on or between rings of devices each waiting for the next."""
        while True:
            senders = {port.device for port in ports}
            waiting = {facing(self._fabric, port).device for port in ports}
            ring = [port for port in ports if port.device in waiting and facing(self._fabric, port).device in senders]
            if len(ring) == len(ports):
                return ring
            ports = ring
