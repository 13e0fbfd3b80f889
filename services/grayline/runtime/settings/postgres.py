"""The `postgres` section."""

from typing import Annotated

import msgspec

from grayline.runtime.settings.secret import Secret
from grayline.runtime.settings.section import Section
from grayline.runtime.settings.tls import ClientTls


class PostgresSettings(Section, frozen=True, kw_only=True):
    # A libpq URI, such as postgresql://user:password@host/database?sslmode=verify-full.
    dsn: Secret | None = None
    # Demands TLS and verifies the server, whatever the DSN says.
    tls: ClientTls | None = None
    schema: Annotated[str, msgspec.Meta(pattern=r"\A[a-z_][a-z0-9_]{0,62}\Z")] = "grayline"
