"""Synthetic clusters for the console to show: what the services would publish about them, made in this process."""

import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.scale.cluster import Cluster
from benchmarks.scale.feed import START
from grayline.collector.captures import capture_batches
from grayline.gateway.readmodel.memory import MemoryArchive
from grayline.gateway.readmodel.model import ReadModel
from grayline.local.analysis import Analysis
from grayline.model.audit import AuditRecord
from grayline.model.changes import Change
from grayline.model.incidents import Incident
from grayline.model.names import Place
from grayline.model.topology import DeviceView, PortView, TopologyEvent
from grayline.model.tuning import Tuning
from grayline.model.vitals import Vitals
from grayline.processor.correlate.vitals import VitalsReporter
from grayline.simulator import write_capture


def published(batches, until):
    analysis = Analysis(Tuning())
    reporter = VitalsReporter(analysis.correlator.fabric)
    for batch in batches:
        if batch[1].tick > until:
            return
        yield from analysis.published([batch])
        if vitals := reporter.report():
            yield vitals


def simulated(simulation, seconds):
    """It stops with the telemetry, so that the faults are still live."""
    with tempfile.TemporaryDirectory() as folder:
        capture, until = Path(folder, "capture.jsonl"), simulation.now + seconds * 1000
        write_capture(capture, simulation, seconds * 1000)
        return list(published(capture_batches([capture], tuning=Tuning(), report=print), until))


def large_cluster(interfaces):
    """The scale benchmark's cabling. Four hosts share a rack, and so do eight switches."""
    cluster = Cluster(interfaces)
    racked = Counter()
    for device in cluster.devices:
        peers = [Place(*cluster.place(far)) for far in cluster.peer[device.ports].tolist()]
        rack = f"{device.role[0]}{racked[device.role] // (4 if device.role == 'host' else 8)}"
        racked[device.role] += 1
        view = DeviceView(
            name=device.name,
            role=device.role,
            tier=["host", "leaf", "spine", "core"].index(device.role),
            rail=device.name[-1] if device.role == "leaf" else "",
            rack=rack,
            reporting=True,
            ports=[PortView(*port, True, True, speed=400e9) for port in zip(device.port_names, peers, strict=True)],
        )
        yield TopologyEvent(START, view)
    yield TopologyEvent(START)


async def hear(model, events):
    hearers = {
        Incident: model.archive.keep_incident,
        Change: model.archive.keep_change,
        AuditRecord: model.archive.keep_audit,
        Vitals: model.hear_vitals,
    }
    for event in events:
        await hearers.get(type(event), model.hear_topology)(event)


async def model_of(events):
    model = ReadModel(MemoryArchive())
    await hear(model, events)
    return model
