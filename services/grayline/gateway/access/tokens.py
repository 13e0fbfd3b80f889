"""Tokens for programs."""

import secrets

import asyncpg
import msgspec

from grayline.gateway.access.callers import Caller, hashed
from grayline.gateway.picture import NotFoundError
from grayline.gateway.queries import TokenOrder
from grayline.gateway.views import NewToken, Token, Tokens
from grayline.model.roles import Role
from grayline.runtime.database import Pool

# Lets a secret scanner know one.
PREFIX = "grl_"
_COLUMNS = "id, name, role, created_by, created_at, expires_at, revoked_at"


def _token(row: asyncpg.Record) -> Token:
    return msgspec.convert(dict(row), Token)


class TokenStore:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def create(self, order: TokenOrder, created_by: str | None) -> NewToken:
        secret = PREFIX + secrets.token_urlsafe(32)
        rows = await self._pool.fetch(
            "INSERT INTO gateway_tokens (id, hash, name, role, created_by, expires_at)"
            f" VALUES ($1, $2, $3, $4, $5, now() + make_interval(days => $6)) RETURNING {_COLUMNS}",
            *(f"tok-{secrets.token_hex(6)}", hashed(secret), order.name, order.role, created_by, order.days),
        )
        return NewToken(token=_token(rows[0]), secret=secret)

    async def all(self) -> Tokens:
        rows = await self._pool.fetch(f"SELECT {_COLUMNS} FROM gateway_tokens ORDER BY created_at")
        return Tokens(tokens=list(map(_token, rows)))

    async def revoke(self, token_id: str) -> Token:
        sql = f"UPDATE gateway_tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 RETURNING {_COLUMNS}"
        if (row := await self._pool.fetchrow(sql, token_id)) is None:
            raise NotFoundError(f"there is no token {token_id}")
        return _token(row)

    async def holder(self, secret: str) -> Caller | None:
        sql = f"SELECT {_COLUMNS} FROM gateway_tokens WHERE hash = $1 AND revoked_at IS NULL AND expires_at > now()"
        if (row := await self._pool.fetchrow(sql, hashed(secret))) is None:
            return None
        return Caller(name=f"token:{row['name']}", role=Role(row["role"]), person=False, sponsor=row["created_by"])
