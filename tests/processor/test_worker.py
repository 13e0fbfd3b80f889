"""Faust workers on the real broker, with a stage whose running totals expose any lost or repeated message."""

import asyncio
import re
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest
from msgspec.structs import replace

from grayline.local.deployment.settings_file import published
from grayline.local.processes import Supervisor, free_port
from grayline.model.telemetry.batches import TelemetryBatch
from grayline.processor.worker.checkpoints import Checkpoints
from grayline.processor.worker.ownership import GROUP
from grayline.runtime.bus import open_producer
from grayline.runtime.bus.admin import grow_topics
from grayline.runtime.bus.offsets import open_offsets
from grayline.runtime.database.pool import open_database
from grayline.runtime.topics.handles import DEAD_LETTERS, FINDINGS, TELEMETRY, Message
from tests.support.deployments import eventually, private_settings, records

ROOT = Path(__file__).resolve().parents[2]
PARTITIONS = range(4)
NEVER = {"GRAYLINE_PROCESSOR__CHECKPOINT_SECONDS": "3600"}


class Rig:
    def __init__(self, settings, file, supervisor, pool, producer, offsets):
        self.settings, self.file, self.supervisor = settings, file, supervisor
        self.pool, self.producer, self.offsets = pool, producer, offsets

    def start(self, name, env=None):
        command = [sys.executable, "-m", "tests.support.detection.summing_worker", self.file]
        return self.supervisor.start(name, command, cwd=ROOT, env=env)

    async def send(self, numbers, partitions=PARTITIONS):
        await self.producer.send_all(
            TELEMETRY.message(
                TelemetryBatch(shard=0, shards=1, run=1, sequence=number, tick=0, complete=True), partition=partition
            )
            for number in numbers
            for partition in partitions
        )

    async def checkpoints(self):
        return await self.pool.fetch("SELECT * FROM checkpoints ORDER BY partition")

    async def saved_at(self, offset):
        self.supervisor.check()
        return [row["next_offset"] for row in await self.checkpoints()] == [offset for _ in PARTITIONS]

    async def committed_at(self, offset):
        self.supervisor.check()
        return all([await self.offsets.committed(GROUP, TELEMETRY.name, number) == offset for number in PARTITIONS])

    async def owners(self):
        self.supervisor.check()
        return {int(row["owner"].rpartition("/")[2]) for row in await self.checkpoints()}

    async def assert_summed_up_to(self, last):
        outputs = {(out.part, out.tick, int(out.healthy[0])) for out in await records(self.settings.kafka, FINDINGS)}
        assert outputs == {(p, n, n * (n + 1) // 2) for p in PARTITIONS for n in range(1, last + 1)}


@pytest.fixture
async def rig(stack, tmp_path):
    settings = private_settings(stack, processor={"checkpoint_seconds": 0.2})
    async with (
        open_database(settings.postgres) as pool,
        open_producer(settings.kafka) as producer,
        open_offsets(settings.kafka) as offsets,
    ):
        with published(tmp_path / "settings.yaml", settings) as file, Supervisor(tmp_path) as supervisor:
            yield Rig(settings, file, supervisor, pool, producer, offsets)


async def test_two_workers_share_the_partitions_and_hand_them_over_while_input_flows(rig):
    sent = 0

    async def owned_by(*workers):
        nonlocal sent
        await rig.send([sent := sent + 1])
        return await rig.owners() == {worker.pid for worker in workers}

    first = rig.start("first")
    await eventually(lambda: owned_by(first))
    second = rig.start("second")
    await eventually(lambda: owned_by(first, second))
    await eventually(lambda: rig.saved_at(sent))
    await rig.send([sent := sent + 1])
    rig.supervisor.stop("first")
    assert first.exit_status() == 0
    await eventually(lambda: owned_by(second))

    await eventually(lambda: rig.saved_at(sent))
    await rig.assert_summed_up_to(sent)


async def test_after_sigkill_work_resumes_from_the_checkpoint_though_faust_committed_past_it(rig):
    await rig.send(range(1, 11))
    rig.start("stopped", NEVER)
    await eventually(lambda: rig.committed_at(10))
    rig.supervisor.stop("stopped")
    assert await rig.saved_at(10)

    await rig.send(range(11, 21))
    rig.start("killed", NEVER)
    await eventually(lambda: rig.committed_at(20))
    rig.supervisor.kill("killed")
    assert await rig.saved_at(10)

    # No further message comes to show the heir what it lacks.
    rig.start("heir")
    await eventually(lambda: rig.saved_at(20))
    pieces = await rig.pool.fetch("SELECT * FROM checkpoint_pieces")
    assert [int(row["content"]) for row in pieces] == [210 for _ in PARTITIONS]
    await rig.assert_summed_up_to(20)


async def test_an_heir_brings_every_partition_back_before_it_reads_new_input(rig):
    await rig.send(range(1, 11))
    rig.start("killed", NEVER)
    await eventually(lambda: rig.committed_at(10))
    rig.supervisor.kill("killed")
    await rig.send(range(11, 21))

    rig.start("heir")
    await eventually(lambda: rig.saved_at(20))
    is_new = [out.tick > 10 for out in await records(rig.settings.kafka, FINDINGS)]
    assert is_new == [False] * 20 * len(PARTITIONS) + [True] * 10 * len(PARTITIONS)


async def test_partitions_wait_for_one_that_is_behind_and_their_lag_shows(rig):
    port = free_port()

    async def lags():
        rig.supervisor.check()
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as page:
                lag = r'^grayline_consumer_lag_records{.*partition="(\d)".*} (\d+)'
                return {int(number): int(count) for number, count in re.findall(lag, await page.text(), re.MULTILINE)}

    async def held_back():
        return await lags() == {0: 0, 1: 15, 2: 15, 3: 15}

    await rig.send([1, 2])
    rig.start("worker", {"MAX_AHEAD_BYTES": "1", "GRAYLINE_HEALTH__LISTEN": f"127.0.0.1:{port}"})
    await eventually(lambda: rig.saved_at(2))
    await rig.send(range(3, 21), partitions=[1, 2, 3])
    await eventually(held_back)

    await rig.send(range(3, 21), partitions=[0])
    await eventually(lambda: rig.saved_at(20))
    await rig.assert_summed_up_to(20)


async def test_added_partitions_take_over_their_share_of_the_checkpoints(rig):
    await rig.send(range(1, 4))
    rig.start("before")
    await eventually(lambda: rig.saved_at(3))
    rig.supervisor.stop("before")

    kafka = replace(rig.settings.kafka, partitions=5)
    await asyncio.gather(grow_topics(kafka), grow_topics(kafka))
    rig.start("after", {"GRAYLINE_KAFKA__PARTITIONS": "5", "ADOPTING": "4"})
    async with open_producer(kafka) as producer:
        batch = TelemetryBatch(shard=0, shards=1, run=1, sequence=100, tick=0, complete=True)
        await producer.send(TELEMETRY.message(batch, partition=4))

    async def totals():
        rig.supervisor.check()
        return [int(out.healthy[0]) for out in await records(kafka, FINDINGS) if out.part == 4]

    assert await eventually(totals) == [100 + 6 * len(PARTITIONS)]


async def test_a_failing_stage_ends_the_worker_and_loses_nothing(rig):
    await rig.send(range(1, 11))
    failing = rig.start("failing", {"FAIL_AT": "5"})
    await eventually(lambda: not failing.running)
    assert failing.exit_status() == 1
    assert "a bug in the stage" in failing.log_tail()
    rig.supervisor.kill("failing")

    rig.start("mended")
    await eventually(lambda: rig.saved_at(10))
    await rig.assert_summed_up_to(10)


async def test_unusable_messages_are_dead_lettered_with_their_reason(rig):
    await rig.send([1, -1])
    await rig.producer.send_all(Message(topic=TELEMETRY.name, value=b"junk", partition=number) for number in PARTITIONS)
    await rig.send([2])
    rig.start("worker")
    await eventually(lambda: rig.saved_at(4))

    await rig.assert_summed_up_to(2)
    letters = [letter for letter in await records(rig.settings.kafka, DEAD_LETTERS) if letter.partition == 3]
    assert [(letter.offset, letter.reason) for letter in letters] == [
        (1, "a negative number"),
        (2, "not in Confluent framing"),
    ]
    assert letters[1].value == b"junk"


async def test_an_earlier_owner_cannot_overwrite_a_checkpoint(rig):
    checkpoints = Checkpoints(rig.pool, "detect")
    earlier, later = await checkpoints.claim(0), await checkpoints.claim(0)

    assert await checkpoints.save(0, later.epoch, 6, [b"replaced"])
    assert await checkpoints.save(0, later.epoch, 7, [b"l" * 3_000_000, b"ater"])
    assert not await checkpoints.save(0, earlier.epoch, 9, [b"earlier"])
    assert (await checkpoints.claim(0)).snapshot == b"l" * 3_000_000 + b"ater"
