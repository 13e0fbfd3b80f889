"""The live collector: reads its share of the targets, and publishes every tick."""

import logging
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack
from typing import Any

from grayline.collector.core import Collector, shard_of
from grayline.collector.live.gnmi import GnmiReader
from grayline.collector.live.http import SLURM_TARGET, HttpPoller, open_session
from grayline.collector.live.intake import Intake, wall_clock
from grayline.collector.live.inventory import INVENTORY_TARGET, checked_inventory, follow_inventory
from grayline.collector.live.publisher import Publisher
from grayline.collector.live.syslog import listen_for_syslog
from grayline.runtime.health import serve_health
from grayline.runtime.lifetime import run_together
from grayline.runtime.settings import Settings
from grayline.runtime.settings.collector import CollectorSettings

log = logging.getLogger(__name__)


async def serve(settings: Settings) -> None:
    own = settings.collector
    inventory = checked_inventory(own.inventory_file) if own.inventory_file else b""
    publisher = Publisher(settings.kafka, own.buffer_megabytes << 20)
    collector = Collector(
        partitions=settings.kafka.partitions, shard=own.shard, shards=own.shards, run=wall_clock(), replayed=False
    )
    intake = Intake(collector, publisher.add)
    async with AsyncExitStack() as stack:
        health = await stack.enter_async_context(serve_health(settings.health))
        poller = HttpPoller(await stack.enter_async_context(open_session()), intake, own.interval_seconds)
        if own.syslog:
            await stack.enter_async_context(listen_for_syslog(own.syslog.listen, intake))
        readers = list(_readers(own, intake, poller, inventory))
        log.info("shard %d of %d reads %d target(s)", own.shard, own.shards, len(readers))
        # Kafka is no part of liveness: a restart during its outage would lose the buffer.
        await run_together(publisher.run(health), intake.keep_time(health.watch("ticks")), *readers)


def _readers(
    settings: CollectorSettings, intake: Intake, poller: HttpPoller, inventory: bytes
) -> Iterator[Coroutine[Any, Any, None]]:
    def is_ours(device: str) -> bool:
        return shard_of(device, settings.shards) == settings.shard

    for device, target in settings.gnmi.items():
        if is_ours(device):
            yield GnmiReader(device, target, settings.interval_seconds, intake).run()
    for number, page in enumerate(settings.prometheus):
        if is_ours(page.device):
            yield poller.prometheus(page, number)
    if settings.slurm and is_ours(SLURM_TARGET):
        yield poller.slurm(settings.slurm)
    if settings.inventory_file and is_ours(INVENTORY_TARGET):
        yield follow_inventory(settings.inventory_file, inventory, intake)
