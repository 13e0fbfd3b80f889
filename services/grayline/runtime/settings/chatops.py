"""The `chatops` section."""

import base64
from typing import Annotated

import msgspec

from grayline.model.changes import SYSTEM
from grayline.model.errors import InputError
from grayline.runtime.settings.secret import Secret
from grayline.runtime.settings.section import Address, Section
from grayline.runtime.settings.tls import ClientTls, ServerTls

Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][\w.@-]{0,99}\Z")]
Url = Annotated[str, msgspec.Meta(pattern=r"\Ahttps?://[^\s/]\S*\Z")]


class WebhookEndpoint(Section, frozen=True, kw_only=True):
    url: Url
    secret: Secret
    tls: ClientTls | None = None
    # Paged only for these teams' incidents; for all when empty.
    teams: tuple[str, ...] = ()


class ChatopsSettings(Section, frozen=True, kw_only=True):
    # Where the approval webhook is served.
    listen: Address = "127.0.0.1:7404"
    server_tls: ServerTls | None = None
    # Where `grayline changes` reaches it; `listen` when unset.
    url: Url | None = None
    client_tls: ClientTls | None = None
    # Permits HTTP without TLS beyond loopback, as behind an ingress that ends TLS.
    allow_plaintext: bool = False
    # A webhook secret for each person who may propose or decide. The policy says what each may approve.
    people: dict[Name, Secret] = {}
    # Who is told of incidents and changes.
    endpoints: dict[Name, WebhookEndpoint] = {}

    def __post_init__(self) -> None:
        if SYSTEM in self.people:
            raise ValueError(f"the name {SYSTEM} stands for the software itself, so no person can have it")


def webhook_key(secret: Secret, key: str) -> bytes:
    """The key in the Standard Webhooks secret of the setting `key`."""
    text = secret.reveal()
    try:
        raw = base64.b64decode(text.removeprefix("whsec_"), validate=True)
    except ValueError:
        raw = b""
    if not text.startswith("whsec_") or not 24 <= len(raw) <= 64:
        raise InputError(f"{key} must be whsec_ followed by 24 to 64 random bytes in base64")
    return raw
