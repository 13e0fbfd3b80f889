"""The parts of the `collector` section about switches, and about what is sent to the collector unasked."""

from typing import Literal

from grayline.runtime.settings.secret import Secret
from grayline.runtime.settings.section import Address, Seconds, Section
from grayline.runtime.settings.tls import ClientTls


class GnmiTarget(Section, frozen=True, kw_only=True):
    address: Address
    profile: Literal["sonic", "cumulus", "openconfig"]
    # `collector.interval_seconds` when unset.
    interval_seconds: Seconds | None = None
    plaintext: bool = False
    tls: ClientTls = ClientTls()
    # The name to expect in the device's certificate, when it is not the host in `address`.
    server_name: str | None = None
    username: str | None = None
    password: Secret | None = None

    def __post_init__(self) -> None:
        if self.plaintext and self.tls != ClientTls():
            raise ValueError("plaintext and tls exclude each other")
        if self.password is not None and self.username is None:
            raise ValueError("a password needs a username")


class SyslogListener(Section, frozen=True, kw_only=True):
    # For both UDP and TCP. Senders are not authenticated.
    listen: Address
