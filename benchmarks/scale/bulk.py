"""The processor alone, reading from Kafka as fast as it can, on input time."""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from msgspec.structs import replace

from benchmarks.pages import pages
from benchmarks.scale.faults import Planted, degrade_link, delays, start_storm
from benchmarks.scale.feed import START, Feed
from benchmarks.scale.usage import GIB, Stopwatch, memory
from grayline.dedup import queries
from grayline.local.deployment import Deployment, local_settings, running_deployment
from grayline.local.replay import isolated
from grayline.local.stack import Stack
from grayline.local.tools import to_stderr
from grayline.model.clock import MINUTE, SECOND, TICK
from grayline.processor.checkpoints import Checkpoints
from grayline.processor.stages import Correlate, Detect
from grayline.runtime.bus import Producer, open_producer
from grayline.runtime.bus.admin import delete_topics
from grayline.runtime.bus.connection import connected
from grayline.runtime.database import Pool, open_database
from grayline.runtime.settings import Settings
from grayline.runtime.settings.processor import ProcessorSettings
from grayline.runtime.topics import DIGESTS, TELEMETRY

_WARM_UP = 2 * MINUTE
_SERIES_PER_PARTITION = 1_400_000
_PAGED_WITHIN = 90 * SECOND


class StormCost(NamedTuple):
    """What the processor and dedup used until a storm and a second fault were both incidents."""

    cpu_seconds: float
    # What they use in as long without a storm.
    usual_cpu_seconds: float
    # Those that the storm's incident stands for.
    events: int


class BulkRun(NamedTuple):
    interfaces: int
    series: int
    # Of the processor, to take in a cluster that it has never seen and to warm up.
    start_up_seconds: float
    samples: int
    cpu_seconds: dict[str, float]
    # The processor's resident bytes at the end of each minute, and its peak.
    resident: list[int]
    peak: int
    link_named_after: float
    storm: StormCost | None
    jobs: int
    replaced_hosts: int


def run_bulk(stack: Stack, folder: Path, interfaces: int, minutes: int, storm: int = 0) -> BulkRun:
    partitions = -(-interfaces * 26 // _SERIES_PER_PARTITION)
    base = isolated(Settings())
    base = replace(base, kafka=replace(base.kafka, partitions=partitions), processor=ProcessorSettings())
    with running_deployment(local_settings(base, stack), folder) as deployment:
        pids = {service: deployment.start(service).pid for service in ("processor", "dedup")}
        pids |= {server: stack.processes[server].pid for server in ("kafka", "postgres")}
        deployment.wait_until_ready()
        result = asyncio.run(_run(deployment, pids, Feed(interfaces, partitions), minutes, storm))
    asyncio.run(delete_topics(deployment.settings.kafka))
    return result


async def _run(deployment: Deployment, pids: dict[str, int], feed: Feed, minutes: int, storm: int) -> BulkRun:
    settings = deployment.settings
    async with open_database(settings.postgres) as pool, open_producer(settings.kafka) as producer:
        driver, stopwatch = _Driver(deployment, feed, pool, producer), Stopwatch(pids)
        await driver.play(_WARM_UP)
        start_up, before, generating = stopwatch.read()["processor"], feed.samples, sum(os.times()[:2])
        stopwatch, resident = Stopwatch(pids), []
        planted = [degrade_link(feed.cluster, feed.counters, feed.now)]
        for minute in range(1, minutes + 1):
            await driver.play(MINUTE)
            resident.append(memory(pids["processor"])[0])
            rate = (feed.samples - before) / stopwatch.read()["processor"]
            to_stderr(f"minute {minute} of {minutes}: {rate:,.0f} samples a CPU-second, {resident[-1] / GIB:.2f} GiB")
        used = stopwatch.read() | {"generator": sum(os.times()[:2]) - generating}
        samples = feed.samples - before
        [named_after] = delays(planted, await queries.newest_first(pool))
        usual = (used["processor"] + used["dedup"]) / (minutes * MINUTE)
        storm_cost = await _storm(driver, Stopwatch(pids), planted, storm, usual) if storm else None
        peak = memory(pids["processor"])[1]
    sizes = feed.cluster.size, feed.series
    churn = feed.jobs_started, feed.replaced_hosts
    return BulkRun(*sizes, start_up, samples, used, resident, peak, named_after, storm_cost, *churn)


async def _storm(driver: "_Driver", stopwatch: Stopwatch, earlier: list[Planted], size: int, usual: float) -> StormCost:
    feed, start = driver.feed, driver.feed.now
    planted = [
        *earlier,
        start_storm(feed.cluster, feed.counters, start, size),
        degrade_link(feed.cluster, feed.counters, start, leaf=-2),
    ]
    while len(pages(await queries.newest_first(driver.pool))) < len(planted) and feed.now < start + _PAGED_WITHIN:
        await driver.play(TICK)
    used, elapsed = stopwatch.read(), feed.now - start
    await driver.play(MINUTE // 2)
    incidents = await queries.newest_first(driver.pool)
    delays(planted, incidents)
    return StormCost(used["processor"] + used["dedup"], usual * elapsed, max(each.event_count for each in incidents))


class _Driver:
    def __init__(self, deployment: Deployment, feed: Feed, pool: Pool, producer: Producer) -> None:
        self._deployment, self.feed, self.pool, self._producer = deployment, feed, pool, producer

    async def play(self, duration: int) -> None:
        """Stays a few ticks ahead of the services, and returns when they have dealt with all of it."""
        for _ in range(duration // TICK):
            batches = self.feed.tick()
            await self._producer.send_all(TELEMETRY.message(batch, partition=number) for number, batch in batches)
            await self._reach(self.feed.now - 3 * TICK)
        await self._reach(self.feed.now)
        await self._free_disk()

    async def _reach(self, tick: int) -> None:
        while (await self.pool.fetchval("SELECT tick FROM dedup_state") or START) < tick:
            self._deployment.check()
            await asyncio.sleep(0.02)

    async def _free_disk(self) -> None:
        """An hour of the largest cluster would take tens of gigabytes."""
        kafka = self._deployment.settings.kafka
        done = {
            TopicPartition(kafka.named(topic.name), partition): RecordsToDelete(offset)
            for stage, topic in ((Detect, TELEMETRY), (Correlate, DIGESTS))
            for partition, offset in (await Checkpoints(self.pool, stage.name).offsets()).items()
        }
        async with connected(kafka, AIOKafkaAdminClient) as admin:
            await admin.delete_records(done)
