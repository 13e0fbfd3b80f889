"""PostgreSQL: a pool inside the deployment's own schema, migrated on opening."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeAlias

import asyncpg
from asyncpg.pool import PoolConnectionProxy

from grayline.model.errors import GraylineError, InputError
from grayline.runtime.catalogue import schemas_folder
from grayline.runtime.settings import required
from grayline.runtime.settings.postgres import PostgresSettings

if TYPE_CHECKING:
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
    Connection: TypeAlias = PoolConnectionProxy[asyncpg.Record]
else:
    Pool, Connection = asyncpg.Pool, PoolConnectionProxy

log = logging.getLogger(__name__)
CONNECT_SECONDS = 20
_MIGRATION = re.compile(r"\d{4}_\w+\.sql")


@asynccontextmanager
async def open_database(postgres: PostgresSettings) -> AsyncIterator[Pool]:
    pool = await _connect(postgres)
    try:
        try:
            await _migrate(pool, postgres.schema)
        except asyncpg.PostgresError as error:
            raise GraylineError(f"cannot migrate the schema {postgres.schema}: {error}") from error
        yield pool
    finally:
        # close() would wait for tasks that still hold a connection; whatever they left uncommitted rolls back.
        pool.terminate()


@asynccontextmanager
async def transaction(pool: Pool) -> AsyncIterator[Connection]:
    async with pool.acquire() as connection, connection.transaction():
        yield connection


async def lock(connection: Connection, name: str) -> None:
    """Holds the lock `name`, which is private to this schema, until the transaction ends."""
    await connection.execute(
        "SELECT pg_advisory_xact_lock(hashtext(current_setting('search_path')), hashtext($1))", name
    )


async def drop_schema(postgres: PostgresSettings) -> None:
    pool = await _connect(postgres)
    try:
        await pool.execute(f'DROP SCHEMA IF EXISTS "{postgres.schema}" CASCADE')
    finally:
        await pool.close()


async def _connect(postgres: PostgresSettings) -> Pool:
    dsn = required(postgres.dsn, "postgres.dsn").reveal()
    session = {
        "search_path": f'"{postgres.schema}"',
        "application_name": "grayline",
        # A replica that freezes or loses its network must not keep its locks.
        "idle_in_transaction_session_timeout": "120s",
    }
    tls = postgres.tls.context() if postgres.tls else None
    deadline = time.monotonic() + CONNECT_SECONDS
    while True:
        try:
            return await asyncpg.create_pool(dsn, min_size=1, max_size=8, server_settings=session, timeout=10, ssl=tls)
        except (OSError, asyncpg.CannotConnectNowError) as error:
            if time.monotonic() > deadline:
                raise GraylineError(f"cannot reach PostgreSQL: {error}") from None
            log.warning("waiting for PostgreSQL: %s", error)
        except asyncpg.PostgresError as error:
            raise GraylineError(f"PostgreSQL refused the connection: {error}") from None
        except ValueError:
            # The library's message may quote the password.
            raise InputError("postgres.dsn is not a valid postgresql:// URI") from None
        await asyncio.sleep(2)


async def _migrate(pool: Pool, schema: str) -> None:
    files = {file.name: file for file in (schemas_folder() / "migrations").iterdir() if _MIGRATION.fullmatch(file.name)}
    async with transaction(pool) as connection:
        await lock(connection, "migrations")
        # IF NOT EXISTS needs the right to create even when the thing is there, and a service's role may lack it.
        if not await connection.fetchval("SELECT true FROM pg_namespace WHERE nspname = $1", schema):
            await connection.execute(f'CREATE SCHEMA "{schema}"')
        if not await connection.fetchval("SELECT to_regclass('migrations')"):
            await connection.execute(
                "CREATE TABLE migrations"
                " (version integer PRIMARY KEY, name text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())"
            )
        applied = {row["version"] for row in await connection.fetch("SELECT version FROM migrations")}
        for name in sorted(files):
            if (version := int(name[:4])) not in applied:
                await connection.execute(files[name].read_text(encoding="utf-8"))
                await connection.execute("INSERT INTO migrations (version, name) VALUES ($1, $2)", version, name)
                log.info("applied the migration %s", name)
