"""The services on the wall clock, reading a cluster over real protocols."""

import asyncio
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from benchmarks.scale import wire
from benchmarks.scale.cluster import Cluster
from benchmarks.scale.counters import SWITCH_METRICS
from benchmarks.scale.exporters import exporters
from benchmarks.scale.faults import OPEN_FAULTS, Outcome, bad_ports, degraded, judge
from benchmarks.scale.feed import POLL_EVERY
from benchmarks.scale.generator import Plan, Protocol, address_of
from benchmarks.scale.host_polls import HostPolls
from benchmarks.scale.rivals import Target, start_rivals
from benchmarks.scale.usage import Stopwatch, memory
from grayline.local.analysis.replay import isolated
from grayline.local.deployment.services import local_settings, running_deployment
from grayline.local.processes import Supervisor, free_port
from grayline.local.stack import Stack
from grayline.model.clock import SECOND, TICK, to_millis
from grayline.model.incidents.incident import Incident
from grayline.model.metrics import TARGET_UP
from grayline.runtime.bus.admin import delete_topics
from grayline.runtime.bus.offsets import open_offsets
from grayline.runtime.settings import Settings, settings_from, values_of
from grayline.runtime.settings.sections.kafka import KafkaSettings
from grayline.runtime.topics.handles import DIGESTS, FINDINGS, INCIDENTS, TELEMETRY, Topic
from grayline.simulator.live.certificates import Authority

# The collector alone reads only the switches, which have no faults then.
Scope = Literal["collector", "whole path", "rivals dropping", "rivals storing"]
# A rival that stores everything first has millions of series to index.
_WARM_UP_SECONDS = {"collector": 30, "whole path": 60, "rivals dropping": 60, "rivals storing": 120}
# The faults start over this time, so that they are decided in many ticks.
_PLANTING = 35 * SECOND
SHORTEST_SECONDS = 90


class RivalCost(NamedTuple):
    cpu_seconds: float
    # Of the scrapes that were due, and of the planted faults.
    scraped: float
    alerted: float


class LiveRun(NamedTuple):
    interfaces: int
    samples: int
    # Had every device been read at every poll.
    due: int
    cpu_seconds: dict[str, float]
    peak_bytes: dict[str, int]
    outcome: Outcome
    # For each incident, the seconds from the end of the tick that decided it to its arrival on the topic.
    latencies: list[float]
    # By topic, the seconds from the end of each measured tick to that tick's last record.
    arrivals: dict[str, list[float]]
    rivals: dict[str, RivalCost]


def run_live(stack: Stack, folder: Path, protocol: Protocol, interfaces: int, seconds: int, scope: Scope) -> LiveRun:
    cluster, authority, whole = Cluster(interfaces), Authority(), scope != "collector"
    faults_file, host_ports = _write(folder / "faults.json", []), [free_port() for _ in exporters() if whole]
    plan = Plan(protocol, interfaces, free_port(), host_ports, *authority.issue("switch"), str(faults_file))
    (folder / "ca.pem").write_bytes(authority.certificate)
    settings, pages = local_settings(_settings(plan, cluster, folder), stack), list(_pages(plan, cluster))
    with Supervisor(folder / "peers") as peers, running_deployment(settings, folder) as deployment:
        command = [sys.executable, "-m", "benchmarks.scale.generator", str(_write(folder / "plan.json", plan))]
        generator = peers.start("generator", command, env={"PYTHONPATH": str(Path.cwd())})
        peers.wait_until_ready("generator", lambda: "listening" in generator.log_tail())
        rivals = start_rivals(peers, pages, dropping=scope == "rivals dropping") if "rivals" in scope else []
        services = ("dedup", "processor", "collector") if whole else ("collector",)
        pids = {service: deployment.start(service).pid for service in services}
        pids |= {server: stack.processes[server].pid for server in ("kafka", "postgres")} | {"generator": generator.pid}
        deployment.wait_until_ready()

        start = _wait(_WARM_UP_SECONDS[scope], deployment.check)
        stopwatch, theirs = Stopwatch(pids), [Stopwatch(rival.pids) for rival in rivals]
        ports = bad_ports(cluster, OPEN_FAULTS) if whole else []
        faults = [(port, start + _PLANTING * number // len(ports)) for number, port in enumerate(ports)]
        _write(faults_file, faults)
        end = _wait(seconds - 2, deployment.check)
        used, their_used = stopwatch.read(), [sum(each.read().values()) for each in theirs]
        peaks = {service: memory(pids[service])[1] for service in services}

        _wait(5, peers.check)
        planted, polls, costs = [degraded(cluster, *fault) for fault in faults], (end - start) / POLL_EVERY, {}
        for rival, cpu_seconds in zip(rivals, their_used, strict=True):
            scraped = rival.scrapes((end - start) // SECOND, end / SECOND) / (polls * len(pages))
            alerted = rival.alerted().intersection(each.place for each in planted)
            costs[rival.name] = RivalCost(cpu_seconds, scraped, len(alerted) / len(planted))
    samples, incidents, arrivals = asyncio.run(_published(settings.kafka))
    series = sum(len(switch.ports) for switch in cluster.switches) * len(SWITCH_METRICS)
    series += len(cluster.hosts) * HostPolls().series if whole else 0
    return LiveRun(
        cluster.size,
        sum(count for tick, count in samples.items() if start < tick <= end),
        round(series * polls),
        used,
        peaks,
        judge(planted, [incident for incident, _ in incidents]),
        [latency for _, latency in incidents],
        {topic: [late for tick, late in own.items() if start < tick <= end] for topic, own in arrivals.items()},
        costs,
    )


def _write(path: Path, content: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_bytes(msgspec.json.encode(content))
    return draft.replace(path)


def _pages(plan: Plan, cluster: Cluster) -> Iterator[Target]:
    for device in cluster.devices:
        ports = plan.host_ports if device.role == "host" else [plan.switch_port] * (plan.protocol == "pages")
        yield from (Target(device.name, f"{address_of(cluster, device)}:{port}") for port in ports)


def _settings(plan: Plan, cluster: Cluster, folder: Path) -> Settings:
    links = [
        [":".join(cluster.place(end)) for end in ends] for ends in enumerate(cluster.peer.tolist()) if ends[0] < ends[1]
    ]
    roles = {each.name: {"role": each.role.replace("core", "superspine")} for each in cluster.devices}
    _write(folder / "mappings/prometheus/switches.yaml", wire.page_mapping())
    collector: dict[str, Any] = {
        "inventory_file": str(_write(folder / "site.json", {"devices": roles, "links": links})),
        "mappings_dir": str(folder / "mappings"),
        "prometheus": [{"device": name, "url": f"http://{address}/metrics"} for name, address in _pages(plan, cluster)],
    }
    if plan.protocol != "pages":
        shared = {
            "profile": "sonic" if plan.protocol == "sonic" else "cumulus",
            "fast_interval_seconds": 10,
            "server_name": "switch",
            "tls": {"ca_file": str(folder / "ca.pem")},
        }
        collector["gnmi"] = {
            each.name: {"address": f"{address_of(cluster, each)}:{plan.switch_port}", "username": each.name, **shared}
            for each in cluster.switches
        }
    return settings_from(values_of(isolated(Settings())) | {"collector": collector, "processor": {}})


def _wait(seconds: int, check: Callable[[], None]) -> int:
    """Until the end of a tick, which it returns."""
    until = (int(time.time() + seconds) * SECOND // TICK + 1) * TICK
    while (left := until / SECOND - time.time()) > 0:
        check()
        time.sleep(min(left, 1))
    return until


class _Published(NamedTuple):
    # By tick.
    samples: Counter[int]
    # The first revision of each, with its latency.
    incidents: list[tuple[Incident, float]]
    # By topic and tick.
    arrivals: dict[str, dict[int, float]]


async def _published(kafka: KafkaSettings) -> _Published:
    found, first = _Published(Counter(), [], defaultdict(dict)), dict[str, tuple[Incident, float]]()
    reads: list[tuple[Topic[Any], int]] = [(TELEMETRY, number) for number in range(kafka.partitions)]
    reads += [(DIGESTS, 0), (FINDINGS, 0)]
    async with open_offsets(kafka) as offsets:
        for topic, partition in reads:
            async for raw in offsets.read_all(topic.name, partition):
                record, arrivals = topic.codec.decode(raw.value), found.arrivals[topic.name]
                arrivals[record.tick] = max(arrivals.get(record.tick, 0), (raw.timestamp - record.tick) / SECOND)
                for poll in record.polls if topic is TELEMETRY else ():
                    found.samples[record.tick] += len(poll.layout) * (poll.layout.metrics != TARGET_UP)
        async for raw in offsets.read_all(INCIDENTS.name, 0):
            incident = INCIDENTS.codec.decode(raw.value)
            first.setdefault(incident.id, (incident, (raw.timestamp - to_millis(incident.opened_at)) / SECOND))
    await delete_topics(kafka)
    return found._replace(incidents=list(first.values()))
