"""Publishes the resolved topology, one device at a time and only when it has changed."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from grayline.model.clock import MINUTE, to_millis
from grayline.model.incidents.findings import Finding
from grayline.model.topology import DeviceView, Fault, Health, TopologyEvent
from grayline.processor.faults.playbooks import playbook
from grayline.processor.publish.link_quality import COUNT_DROPS_EVERY, LinkQualityBook
from grayline.processor.publish.survey import device_views
from grayline.processor.state.fabric import Fabric, TopologyChanges
from grayline.processor.state.presence import STALE_POLLS

# Keeps a tick's record well under the size of a Kafka message.
MAX_FAULTS = 2000
# Raise it when a release makes other views of the same records, so that an upgraded site publishes them again.
EDITION = 1


class TopologyPublisher(msgspec.Struct):
    checksums: dict[str, bytes] = msgspec.field(default={}, name="fingerprints")
    reporting: set[str] = set()
    edition: int = 0
    quality: LinkQualityBook = msgspec.field(default_factory=LinkQualityBook, name="signals")

    def events(self, fabric: Fabric, changes: TopologyChanges, findings: list[Finding]) -> Iterator[TopologyEvent]:
        tick = fabric.tick
        reporting = fabric.presence.devices.keys() - fabric.presence.overdue(tick, STALE_POLLS)
        # A diagnosis may have worked out which port a lost session runs over.
        unrouted = {each.device for each in fabric.sessions.recent_drops() if each.changed_at > tick - MINUTE}
        stale = changes.devices | unrouted | (reporting ^ self.reporting) | self.quality.learn(changes.link_quality)
        if tick >= self.quality.drops_counted_at + COUNT_DROPS_EVERY:
            stale |= self.quality.count_drops(fabric)
        self.reporting = reporting
        if self.edition != EDITION:
            self.edition, stale = EDITION, stale.union(self.checksums)
        fabric.departures.note_findings(findings)
        for view in device_views(fabric, self.quality, sorted(stale.difference(changes.left)), reporting):
            checksum = hashlib.blake2b(msgspec.msgpack.encode(view), digest_size=8).digest()
            if self.checksums.get(view.name) != checksum:
                self.checksums[view.name] = checksum
                yield TopologyEvent(tick, device=view)
        # After their neighbours, so that no reader sees a cable to a device that it has forgotten.
        for device in changes.left:
            self.quality.forget(device)
            if self.checksums.pop(device, None):
                yield TopologyEvent(tick, device=DeviceView(name=device, left=True))
        for job in changes.jobs:
            yield TopologyEvent(tick, job=job)
        yield TopologyEvent(tick, health=_health(fabric, findings))


class PublishedTopology:
    """The devices as they were last published, for a reader in the same process. It follows the correlator."""

    def __init__(self, fabric: Fabric, publisher: TopologyPublisher) -> None:
        self._fabric, self._publisher = fabric, publisher

    @property
    def tick(self) -> int:
        return self._fabric.tick

    @property
    def checksums(self) -> Mapping[str, bytes]:
        """Of each device's view."""
        return self._publisher.checksums

    def devices(self, names: Sequence[str]) -> Iterator[DeviceView]:
        return device_views(self._fabric, self._publisher.quality, names, self._publisher.reporting)


def _health(fabric: Fabric, findings: list[Finding]) -> Health:
    faults = [
        Fault(
            kind=finding.kind,
            severity=finding.severity,
            since=to_millis(finding.started_at),
            cause=finding.root_cause,
            network=playbook(finding.kind).team == "network",
            jobs=[job.id for job in finding.job_impact],
            actions=[advice.action for advice in finding.recommendations if advice.action],
            last_sign=to_millis(finding.last_sign_at) if finding.last_sign_at else None,
        )
        for finding in findings[:MAX_FAULTS]
    ]
    running = {job for job, run in fabric.jobs.runs.items() if run.ended_at is None}
    slowdowns = {
        job: slowdown
        for job, progress in sorted(fabric.progress.jobs.items())
        if (job in running or job not in fabric.jobs.runs) and (slowdown := progress.slowdown) is not None
    }
    return Health(faults=faults, omitted=len(findings) - len(faults), slowdowns=slowdowns)
