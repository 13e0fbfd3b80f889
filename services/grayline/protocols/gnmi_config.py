"""gNMI Get and Set of single leaves. Both raise `grpc.aio.AioRpcError`."""

from typing import Any

import grpc
import msgspec

from grayline.model.errors import GraylineError
from grayline.protocols.gnmi import Endpoint, format_path, gnmi_pb2


async def _call(channel: grpc.aio.Channel, endpoint: Endpoint, name: str, request: Any, seconds: float) -> bytes:
    method: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(f"/gnmi.gNMI/{name}")
    return await method(request.SerializeToString(), metadata=endpoint.metadata(), timeout=seconds)


async def get_text(channel: grpc.aio.Channel, endpoint: Endpoint, path: Any, *, seconds: float) -> str:
    """The value of a leaf that holds text. Raises GraylineError if the reply is anything else."""
    request = gnmi_pb2.GetRequest(path=[path], encoding="JSON_IETF")
    reply = gnmi_pb2.GetResponse.FromString(await _call(channel, endpoint, "Get", request, seconds))
    values = [update.val for notification in reply.notification for update in notification.update]
    if len(values) != 1:
        raise GraylineError(f"{len(values)} values came back for {format_path(path)}")
    if values[0].WhichOneof("value") == "string_val":
        return str(values[0].string_val)
    try:
        return msgspec.json.decode(values[0].json_ietf_val or values[0].json_val, type=str)
    except (msgspec.DecodeError, UnicodeError):
        raise GraylineError(f"the value of {format_path(path)} is not text") from None


async def set_text(channel: grpc.aio.Channel, endpoint: Endpoint, path: Any, text: str, *, seconds: float) -> None:
    """Updates one leaf. On SONiC an update of anything above a leaf would replace all that it holds."""
    update = gnmi_pb2.Update(path=path, val=gnmi_pb2.TypedValue(json_ietf_val=msgspec.json.encode(text)))
    await _call(channel, endpoint, "Set", gnmi_pb2.SetRequest(update=[update]), seconds)
