"""Community SONiC: gNMI Get and Set on single fields of CONFIG_DB."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from grayline.actuator.drivers.base import DeviceError
from grayline.model.changes import ADMIN_STATUS, Edit
from grayline.model.errors import GraylineError
from grayline.protocols.gnmi import Endpoint, make_path, open_channel
from grayline.protocols.gnmi_config import get_text, set_text
from grayline.runtime.settings.actuator import WritableDevice

_READ_SECONDS = 10
_LONGEST_REPLY = 500
# Each setting's table, field and values.
_FIELDS = {ADMIN_STATUS: ("PORT", "admin_status", {"up", "down"})}
# These can come from the connection or a proxy while the switch is still applying the patch.
_UNANSWERED = {
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNAVAILABLE,
}


def _path(edit: Edit) -> Any:
    table, field, _ = _FIELDS[edit.setting]
    # The switch turns the path into a JSON Pointer without escaping it.
    key = edit.component.replace("~", "~0").replace("/", "~1")
    return make_path(["CONFIG_DB", "localhost", table, key, field], origin="sonic-db")


class SonicDriver:
    def __init__(self, device: WritableDevice, write_seconds: float) -> None:
        self._device = device
        self._write_seconds = write_seconds

    def supports(self, edit: Edit) -> bool:
        return edit.setting in _FIELDS and edit.after in _FIELDS[edit.setting][2] and "*" not in edit.component

    async def read(self, edit: Edit) -> str:
        async with self._connected("Get") as (channel, endpoint):
            return (await get_text(channel, endpoint, _path(edit), seconds=_READ_SECONDS))[:_LONGEST_REPLY]

    async def write(self, edit: Edit) -> None:
        async with self._connected("Set") as (channel, endpoint):
            await set_text(channel, endpoint, _path(edit), edit.after, seconds=self._write_seconds)

    @asynccontextmanager
    async def _connected(self, call: str) -> AsyncIterator[tuple[grpc.aio.Channel, Endpoint]]:
        """A connection for one call: changes are rare, and this way rotated credentials are picked up."""
        device, tls = self._device, self._device.tls
        ca, cert, key = (None if path is None else str(path) for path in (tls.ca_file, tls.cert_file, tls.key_file))
        try:
            endpoint = Endpoint(
                address=device.address,
                plaintext=device.plaintext,
                ca_file=ca,
                cert_file=cert,
                key_file=key,
                server_name=device.server_name,
                username=device.username,
                password=device.password.reveal() if device.password else None,
            )
            async with open_channel(endpoint) as channel:
                yield channel, endpoint
        except grpc.aio.AioRpcError as error:
            reply = f"gNMI {call} gave {error.code().name}: {(error.details() or '')[:_LONGEST_REPLY]}"
            raise DeviceError(reply, answered=error.code() not in _UNANSWERED) from None
        except GraylineError as error:
            raise DeviceError(str(error), answered=True) from None
