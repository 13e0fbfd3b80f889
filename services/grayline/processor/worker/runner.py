"""A Faust worker with one agent for each stage."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from aiokafka.errors import KafkaError

from grayline.model.errors import GraylineError
from grayline.processor.worker.faust_app import build_app, record_of
from grayline.processor.worker.ownership import Connections, OwnedPartition
from grayline.processor.worker.stage import PartitionStage
from grayline.runtime.bus import open_producer
from grayline.runtime.bus.offsets import open_offsets
from grayline.runtime.database.pool import open_database
from grayline.runtime.observability.health import ServiceHealth, serve_health
from grayline.runtime.process.lifetime import run_together
from grayline.runtime.process.memory import tune_memory
from grayline.runtime.settings import Settings

log = logging.getLogger(__name__)
_TEND_SECONDS = 0.25
_WATCH_SECONDS = 5
_STOP_SECONDS = 10
# Work that runs beside the stages, and may read the last of them.
Companion = Callable[[Connections, Callable[[], PartitionStage | None]], Coroutine[Any, Any, None]]


async def run_worker(settings: Settings, stages: Sequence[type[PartitionStage]], *companions: Companion) -> None:
    tune_memory()
    async with (
        serve_health(settings.health) as health,
        open_database(settings.postgres) as pool,
        open_producer(settings.kafka) as producer,
        open_offsets(settings.kafka) as offsets,
    ):
        await Worker(Connections(settings, pool, producer, offsets), stages, health).run(*companions)


class Worker:
    def __init__(self, connections: Connections, stages: Sequence[type[PartitionStage]], health: ServiceHealth) -> None:
        kafka = connections.settings.kafka
        self._connections, self._health = connections, health
        self._stages = {kafka.named(stage.source.name): stage for stage in stages}
        self._owned: dict[tuple[str, int], OwnedPartition] = {}
        # Those that it gave up for the rebalance that is going on.
        self._released: dict[tuple[str, int], OwnedPartition] = {}
        self._recovered = asyncio.Event()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._heartbeat = health.watch("processor")
        self._app = build_app(kafka)
        self._app.on_partitions_assigned.connect(self._on_assigned)
        self._app.on_partitions_revoked.connect(self._on_revoked)
        for topic, stage in self._stages.items():
            self._app.agent(self._app.topic(topic), name=stage.name)(self._agent)

    def last_stage(self) -> PartitionStage | None:
        """The first partition of the last stage, in the one worker that owns it."""
        partition = self._owned.get((list(self._stages)[-1], 0))
        return partition.current if partition else None

    async def run(self, *companions: Companion) -> None:
        beside = [companion(self._connections, self.last_stage) for companion in companions]
        try:
            await run_together(self._run_faust(), self._tend(), self._watch(), self._raise_failure(), *beside)
        finally:
            self._health.ready = False
            # The checkpoints first, so that whoever takes over finds them.
            for step in (self._release_all, self._app.stop):
                try:
                    await asyncio.wait_for(step(), _STOP_SECONDS)
                except Exception as error:
                    log.warning("did not stop cleanly: %r", error)

    async def _run_faust(self) -> None:
        await self._app.start()
        await self._app.wait_for_stopped()
        raise GraylineError(f"Faust stopped: {self._app.crash_reason!r}")

    async def _raise_failure(self) -> None:
        await self._failure

    @contextmanager
    def _fatal_errors(self) -> Iterator[None]:
        """Faust would log the error and go on to the next message."""
        try:
            yield
        except Exception as error:
            with suppress(asyncio.InvalidStateError):
                self._failure.set_exception(error)

    async def _agent(self, stream: Any) -> None:
        async for event in stream.events():
            await self._recovered.wait()
            partition = self._owned.get((event.message.topic, event.message.partition))
            if partition is not None and not self._failure.done():
                with self._fatal_errors():
                    await partition.offer(record_of(event.message))

    async def _on_assigned(self, _app: Any, assigned: set[Any], **_: Any) -> None:
        with self._fatal_errors():
            await self._release_all()
            self._check_assignment(assigned)
        released, self._released = self._released, {}
        if self._failure.done():
            return
        for topic, number in assigned:
            if (partition := released.get((topic, number))) is None:
                partition = OwnedPartition(self._stages[topic], number, self._connections, self._heartbeat)
            partition.assign(among=len(assigned))
            self._owned[topic, number] = partition
        self._recovered.clear()
        self._health.ready = True

    def _check_assignment(self, assigned: set[Any]) -> None:
        partitions = self._connections.settings.kafka.partitions
        if any(number >= partitions for _, number in assigned):
            raise GraylineError(f"the telemetry topic has grown; raise kafka.partitions from {partitions} to match it")

    async def _on_revoked(self, _app: Any, _revoked: set[Any], **_: Any) -> None:
        with self._fatal_errors():
            await self._release_all()

    async def _release_all(self) -> None:
        owned, self._owned = self._owned, {}
        self._released |= owned
        await asyncio.gather(*(partition.release() for partition in owned.values()))

    async def _tend(self) -> None:
        while True:
            if not self._recovered.is_set():
                await self._recover()
            for partition in list(self._owned.values()):
                if self._recovered.is_set():
                    await partition.tend()
            await asyncio.sleep(_TEND_SECONDS)

    async def _recover(self) -> None:
        """New input waits meanwhile, since no tick can end until every partition is back.

        The later stage comes last, and reads past what the earlier one has just sent again.
        """
        owned = self._owned
        assigned = dict(owned)
        for position, stage in enumerate(self._stages):
            for (topic, _), partition in assigned.items():
                if topic == stage:
                    await partition.recover(to_the_end=position > 0)
        # Unless a rebalance came meanwhile.
        if self._owned is owned and owned == assigned:
            for partition in owned.values():
                partition.resume()
            self._recovered.set()

    async def _watch(self) -> None:
        """An idle worker is healthy only if it is in the group and has nothing to read."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            in_group = self._health.ready and not self._app.rebalancing
            with suppress(KafkaError):
                if in_group and all([await partition.caught_up() for partition in list(self._owned.values())]):
                    self._heartbeat()
