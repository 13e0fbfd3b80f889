"""The client of the actuator."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
import msgspec

from grayline.model.changes import Plan
from grayline.model.permits import PermitError
from grayline.model.pushes import Outcome, PushResult
from grayline.protocols.generated import actuator_pb2, actuator_pb2_grpc
from grayline.runtime.rpc import call_metadata, explain, open_channel
from grayline.runtime.settings import Secret
from grayline.runtime.settings.rpc import Endpoint, RpcSettings

# Longer than the slowest push that the actuator can be set to wait for.
TIMEOUT_SECONDS = 180
WIRE_OUTCOMES = {
    Outcome.APPLIED: actuator_pb2.PushResponse.OUTCOME_APPLIED,
    Outcome.NOT_APPLIED: actuator_pb2.PushResponse.OUTCOME_NOT_APPLIED,
    Outcome.NOT_STARTED: actuator_pb2.PushResponse.OUTCOME_NOT_STARTED,
    Outcome.PENDING: actuator_pb2.PushResponse.OUTCOME_PENDING,
}
_OUTCOMES = {number: outcome for outcome, number in WIRE_OUTCOMES.items()}


class ActuatorClient:
    """PermitError means that the call did nothing. After any other GraylineError, a push may have happened."""

    def __init__(self, channel: grpc.aio.Channel, endpoint: Endpoint, token: Secret) -> None:
        self._stub = actuator_pb2_grpc.ActuatorStub(channel)
        self._endpoint = endpoint
        self._token = token

    async def apply(self, plan: Plan, permit: bytes, signature: bytes) -> PushResult:
        return await self._call(self._stub.Apply, plan, permit, signature)

    async def settle(self, plan: Plan, permit: bytes, signature: bytes) -> PushResult:
        """How an earlier `apply` went. Never writes to a device."""
        return await self._call(self._stub.Settle, plan, permit, signature)

    async def _call(self, method: Any, plan: Plan, permit: bytes, signature: bytes) -> PushResult:
        plan_json = msgspec.json.encode(plan).decode()
        request = actuator_pb2.PushRequest(plan_json=plan_json, permit=permit, signature=signature)
        try:
            reply = await method(request, metadata=call_metadata(self._token), timeout=TIMEOUT_SECONDS)
        except grpc.aio.AioRpcError as error:
            if error.code() in (grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNAUTHENTICATED):
                raise PermitError(f"the actuator refused: {error.details()}") from None
            raise explain(error, "the actuator", self._endpoint) from None
        return PushResult(_OUTCOMES.get(reply.outcome, Outcome.PENDING), reply.detail)


@asynccontextmanager
async def open_actuator(rpc: RpcSettings, token: Secret) -> AsyncIterator[ActuatorClient]:
    async with open_channel(rpc, rpc.actuator) as channel:
        yield ActuatorClient(channel, rpc.actuator, token)
