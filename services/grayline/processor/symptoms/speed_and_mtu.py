"""Finds ports whose speed or MTU is below what they had before, or below what their peers have."""

from typing import NamedTuple

import msgspec
import numpy as np

from grayline.model.clock import SECOND
from grayline.model.names import Place
from grayline.processor.state.fabric import Fabric
from grayline.processor.state.peers import Odd
from grayline.processor.symptoms.index import Symptom, Symptoms
from grayline.processor.symptoms.measures import LOW_MTU, LOW_SPEED

AUDIT_EVERY = 15 * SECOND
# Peers are compared once every device has had time to report.
SETTLED_AFTER = 30 * SECOND
CLEARLY_LOWER = 0.9
# The largest path MTU of RoCE, 4096 bytes, with its headers.
LONGEST_ROCE_FRAME = 4200


def audit_due(fabric: Fabric) -> bool:
    return fabric.tick % AUDIT_EVERY == 0 and fabric.watched_for >= SETTLED_AFTER


class Low(NamedTuple):
    port: Place
    since: int
    value: float
    usual: float
    by_peers: bool


class LowSettings(msgspec.Struct):
    # (since, its peers' value) of each port that the last audit found below its peers.
    below_peers: dict[Place, tuple[int, float]] = {}

    def observe(self, fabric: Fabric, symptoms: Symptoms, metric: str, measure: str) -> None:
        if audit_due(fabric):
            self.below_peers = {
                odd.port: (self.below_peers.get(odd.port, (fabric.tick, 0))[0], odd.usual)
                for odd in (*_below_its_nic(fabric, metric), *fabric.groups.odd_ones(metric))
                if _is_like_its_peers(fabric, odd.port)
            }
        for low in self.find(fabric, metric):
            symptoms.add(measure, [low.port], Symptom(low.since))

    def find(self, fabric: Fabric, metric: str) -> list[Low]:
        found: dict[Place, Low] = {}
        for port, (since, usual) in self.below_peers.items():
            if (value := fabric.series.value(port, metric)) is not None:
                found[port] = Low(port, since, value, usual, by_peers=True)
        for port, since in fabric.anomalous(metric).items():
            sample = fabric.series.current(port, metric)
            if sample is not None and sample.baseline and not _was_meant(fabric, port, metric, sample.value):
                found[port] = Low(port, since, sample.value, sample.baseline, by_peers=False)
        return [
            low
            for port, low in sorted(found.items())
            if low.value < CLEARLY_LOWER * low.usual and fabric.link_is_up(port) and fabric.is_fabric_port(port)
        ]


class Speeds(msgspec.Struct):
    slow: LowSettings = msgspec.field(default_factory=LowSettings)

    def observe(self, fabric: Fabric, symptoms: Symptoms) -> None:
        self.slow.observe(fabric, symptoms, "link_speed", LOW_SPEED)


class Mtus(msgspec.Struct):
    small: LowSettings = msgspec.field(default_factory=LowSettings)

    def observe(self, fabric: Fabric, symptoms: Symptoms) -> None:
        self.small.observe(fabric, symptoms, "mtu", LOW_MTU)


def _below_its_nic(fabric: Fabric, metric: str) -> list[Odd]:
    """A switch port that cannot take what its NIC sends. This needs no peers, of which a small leaf has too few."""
    if metric != "mtu":
        return []
    series, (upper, lower) = fabric.series, fabric.groups.link_rows
    own, far = series.values(upper, metric), series.values(lower, metric)
    small = (own < np.minimum(far, LONGEST_ROCE_FRAME)) & np.isfinite(series.values(lower, "rdma_tx_bytes"))
    port_at = series.components.place_at
    return [Odd(port_at(upper[each]), float(own[each]), float(far[each])) for each in np.flatnonzero(small)]


def _was_meant(fabric: Fabric, port: Place, metric: str, value: float) -> bool:
    """Its peers have all gone the same way. An MTU is no better for that while the far end still has the larger one."""
    far = fabric.series.value(fabric.graph.peer(port) or port, metric) if metric == "mtu" else None
    return fabric.groups.peer_median(port, metric) == value and value >= CLEARLY_LOWER * (far or 0)


def _is_like_its_peers(fabric: Fabric, port: Place) -> bool:
    """A storage server or a login node on a leaf of GPU hosts may rightly be set up differently."""
    hosts = [end.device for end in fabric.graph.ends(port) if end.device in fabric.graph.hosts]
    return all(fabric.jobs.by_host.get(host) or fabric.series.places(host, "gpu_temperature") for host in hosts)
