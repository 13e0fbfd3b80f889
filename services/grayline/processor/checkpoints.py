"""A partition's state and offset, stored together and fenced by owner."""

import os
import socket

import msgspec

from grayline.runtime.database import Pool


class Checkpoint(msgspec.Struct, frozen=True):
    epoch: int
    next_offset: int
    snapshot: bytes | None


class Checkpoints:
    def __init__(self, pool: Pool, stage: str) -> None:
        self._pool = pool
        self._stage = stage

    async def claim(self, partition: int) -> Checkpoint:
        """Takes the partition over. From now on, earlier owners cannot save."""
        [row] = await self._pool.fetch(
            "INSERT INTO checkpoints (stage, partition, owner) VALUES ($1, $2, $3)"
            " ON CONFLICT (stage, partition) DO UPDATE SET epoch = checkpoints.epoch + 1, owner = $3"
            " RETURNING epoch, next_offset, snapshot",
            self._stage,
            partition,
            f"{socket.gethostname()}/{os.getpid()}",
        )
        return Checkpoint(*row)

    async def save(self, partition: int, checkpoint: Checkpoint) -> bool:
        """False if the partition has been claimed since."""
        saved = await self._pool.fetchval(
            "UPDATE checkpoints SET next_offset = $4, snapshot = $5, saved_at = now()"
            " WHERE stage = $1 AND partition = $2 AND epoch = $3 RETURNING true",
            self._stage,
            partition,
            checkpoint.epoch,
            checkpoint.next_offset,
            checkpoint.snapshot,
        )
        return bool(saved)

    async def offsets(self) -> dict[int, int]:
        rows = await self._pool.fetch("SELECT partition, next_offset FROM checkpoints WHERE stage = $1", self._stage)
        return {row["partition"]: row["next_offset"] for row in rows}
