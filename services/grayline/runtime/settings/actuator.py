"""The `actuator` section."""

from typing import Annotated, Literal

import msgspec

from grayline.runtime.settings.secret import Secret
from grayline.runtime.settings.section import Address, Section
from grayline.runtime.settings.tls import ClientTls


class WritableDevice(Section, frozen=True, kw_only=True):
    platform: Literal["sonic"]
    address: Address
    plaintext: bool = False
    tls: ClientTls = ClientTls()
    # The name to expect in the device's certificate, when it is not the host in `address`.
    server_name: str | None = None
    username: str | None = None
    password: Secret | None = None


class ActuatorSettings(Section, frozen=True, kw_only=True):
    # The public half of `remediation.signing_key`.
    public_key: Secret | None = None
    # Lets remediation call. It changes nothing without a signed permit.
    service_token: Secret | None = None
    # The only devices that can be changed, by name.
    devices: dict[str, WritableDevice] = {}
    # How long to wait for a device to answer a write. One that does not is watched for as long again.
    write_timeout_seconds: Annotated[int, msgspec.Meta(ge=1, le=120)] = 60
