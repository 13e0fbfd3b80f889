"""The fabric at the end of saved input, as the processor would publish it."""

from collections.abc import Iterable

from msgspec.structs import replace

from grayline.model.telemetry.batches import TelemetryBatch
from grayline.model.telemetry.digests import Digest
from grayline.model.telemetry.facts import Facts
from grayline.model.tuning import Tuning
from grayline.processor.detect.detector import Detector
from grayline.processor.publish.link_quality import LinkQualityBook
from grayline.processor.publish.survey import device_views
from grayline.processor.state.fabric import Fabric, FabricState
from grayline.topology.view import TopologyView


def view_at_end(batches: Iterable[tuple[int, TelemetryBatch]], tuning: Tuning) -> TopologyView:
    """Of one partition's batches. Nothing is diagnosed."""
    detector, fabric, quality = Detector(0, 1, tuning), Fabric(tuning, FabricState()), LinkQualityBook()
    parts, records = list[Digest](), Facts()
    for _, batch in batches:
        # The detector would only drop their repeats and cut them to the size of messages.
        records.extend(Facts(neighbours=batch.facts.neighbours, attributes=batch.facts.attributes))
        rest = replace(batch, facts=replace(batch.facts, neighbours=[], attributes=[]))
        for digest in detector.accept(rest, appended_at=batch.tick):
            parts.append(digest)
            if digest.last:
                digest.facts.extend(records)
                quality.learn(fabric.advance(digest.tick, parts).link_quality)
                parts, records = [], Facts()
    quality.learn(detector.audit_links(fabric.tick))
    quality.count_drops(fabric)
    view = TopologyView()
    view.tick = fabric.tick
    reporting = {name for name in fabric.presence.devices if fabric.presence.reporting(name, fabric.tick)}
    for device in device_views(fabric, quality, list(fabric.records.devices), reporting):
        view.put(device)
    view.jobs = {job: run.job for job, run in fabric.jobs.runs.items() if run.ended_at is None}
    return view
