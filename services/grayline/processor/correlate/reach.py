"""What a job depends on, and what depends on a component."""

import msgspec

from grayline.model.evidence import Cable
from grayline.model.names import Place
from grayline.model.reach import cables_at, cut_off, fewer_paths
from grayline.processor.correlate.case import domain_of
from grayline.processor.correlate.fabric import Fabric
from grayline.processor.correlate.jobs import Run


class Footprint(msgspec.Struct):
    job: str
    hosts: list[str]
    gpus: list[Place]
    # From each NIC (`a`) to its switch port.
    host_links: list[Cable]
    # Every link between switches that its traffic can take, lower end first.
    paths: list[Cable]


class FailureDomain(msgspec.Struct):
    place: Place
    domain: dict[str, list[str]]
    jobs: list[str]
    # The NICs that lose their link if it fails.
    cut_off: list[Place]
    # The other hosts whose traffic can pass it, and would have fewer paths.
    fewer_paths: list[str]


def footprint(fabric: Fabric, run: Run) -> Footprint:
    graph, job = fabric.graph, run.job
    if len(job.gpus) == len(job.nodes):
        gpus = [Place(host, f"gpu{index}") for host, held in zip(job.nodes, job.gpus, strict=True) for index in held]
    else:
        gpus = [gpu for host in job.nodes for gpu in fabric.levels.places(host, "gpu_temperature")]
    host_links = [
        Cable(*cable) for host in job.nodes for cable in graph.cables(host) if fabric.is_fabric_port(cable[0])
    ]
    paths: list[Cable] = []
    tier = {link.b.device for link in host_links}
    while tier:
        # Traffic climbs only from a switch that does not have the whole job below it.
        climbing = (switch for switch in sorted(tier) if not graph.hosts_below(switch).issuperset(job.nodes))
        uplinks = [
            Cable(*cable) for each in climbing for cable in graph.cables(each) if graph.is_above(cable[1].device, each)
        ]
        paths += uplinks
        tier = {link.b.device for link in uplinks}
    return Footprint(job.id, list(job.nodes), gpus, host_links, list(dict.fromkeys(paths)))


def failure_domain(fabric: Fabric, place: Place) -> FailureDomain:
    graph = fabric.graph
    if cables_at(graph, place) or place.device not in graph.hosts:
        runs = fabric.jobs_crossing(place, fabric.tick)
    else:
        index = (place.component or "").removeprefix("gpu")
        on_host = fabric.jobs.on_hosts([place.device], fabric.tick)
        runs = [run for run in on_host if not index.isdigit() or run.holds(place.device, int(index))]
    return FailureDomain(
        place,
        domain_of(fabric, [place]),
        [run.job.id for run in runs],
        cut_off(graph, place),
        fewer_paths(graph, place),
    )
