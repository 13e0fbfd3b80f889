"""Loads a backup into an empty schema, and makes it agree with Kafka. The database gets all of it or nothing."""

import zipfile
from pathlib import Path

import asyncpg
import msgspec

from grayline.care.backup_file import RECORDS, Manifest, member_of, reading
from grayline.care.roll_forward import Progress, roll_forward
from grayline.model.clock import MINUTE, to_millis
from grayline.model.errors import GraylineError, InputError
from grayline.protocols.remediation import AUDIT, CHANGES
from grayline.runtime.bus import open_producer
from grayline.runtime.bus.offsets import Offsets, open_offsets
from grayline.runtime.database import Connection, open_unmigrated, transaction
from grayline.runtime.migrations import known_migrations, migrate
from grayline.runtime.settings import Settings
from grayline.runtime.topics import FINDINGS, INCIDENTS, Message


class Restored(msgspec.Struct, frozen=True):
    manifest: Manifest
    # What was taken from the topics; None if they are new.
    since: Progress | None


async def restore(settings: Settings, path: Path) -> Restored:
    with reading(path) as (archive, manifest):
        if unknown := set(manifest.migrations).difference(known_migrations()):
            raise InputError(f"{path} is from a later release, {manifest.release}, which has migration {max(unknown)}")
        async with (
            open_unmigrated(settings.postgres) as pool,
            open_producer(settings.kafka) as producer,
            open_offsets(settings.kafka) as offsets,
            transaction(pool) as connection,
        ):
            # Reading the topics can take long, and the database hears nothing meanwhile.
            await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            await _load(connection, settings.postgres.schema, archive, manifest)
            if await _is_same_kafka(connection, offsets, manifest):
                return Restored(manifest, await roll_forward(connection, offsets, settings))
            for topic in (FINDINGS, INCIDENTS, CHANGES, AUDIT):
                if await offsets.end(topic.name, 0):
                    name = settings.kafka.named(topic.name)
                    raise InputError(f"{name} holds another history than the backup's; use a new kafka.prefix")
            await connection.execute("UPDATE checkpoints SET next_offset = 0")
            await connection.execute("UPDATE dedup_state SET next_offset = 0")
            await producer.send_all(msgspec.msgpack.decode(archive.read(RECORDS), type=list[Message]))
            return Restored(manifest, None)


async def _load(connection: Connection, schema: str, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    """Into the tables as they were, which are then migrated as a running deployment's would have been."""
    if await connection.fetchval("SELECT true FROM pg_tables WHERE schemaname = $1 LIMIT 1", schema):
        raise InputError(
            f"the schema {schema} has tables, and a restore overwrites nothing. "
            "Stop every service, then rename or drop the schema, or set another postgres.schema"
        )
    known = known_migrations()
    await migrate(connection, schema, {version: known[version] for version in manifest.migrations})
    try:
        for table in manifest.tables:
            quoted = await connection.fetchval("SELECT quote_ident($1)", table.name)
            # A migration gives some tables their first row.
            if await connection.fetchval(f"SELECT true FROM {quoted} LIMIT 1"):
                await connection.execute(f"DELETE FROM {quoted}")
            with archive.open(member_of(table.name)) as member:
                await connection.copy_to_table(table.name, columns=table.columns, source=member)  # type: ignore[arg-type]
        for name, value in manifest.sequences.items():
            await connection.execute("SELECT setval(quote_ident($1), $2)", name, value)
    except asyncpg.PostgresError as error:
        raise GraylineError(f"the backup does not fit the tables, and nothing was restored: {error}") from None
    await migrate(connection, schema, known)


async def _is_same_kafka(connection: Connection, offsets: Offsets, manifest: Manifest) -> bool:
    """Whether the findings that the backup has read are on the topic, unless they have expired."""
    read = await connection.fetchval("SELECT next_offset FROM dedup_state")
    if await offsets.end(FINDINGS.name, 0) < read:
        return False
    stamps = [record.timestamp async for record in offsets.read(FINDINGS.name, 0, max(read - 1, 0), read)]
    return all(stamp <= to_millis(manifest.taken_at) + MINUTE for stamp in stamps)
