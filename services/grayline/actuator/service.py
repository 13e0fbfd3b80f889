"""The actuator service: checks each permit, and hands the plan to the pusher."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

import grpc
import msgspec

from grayline.actuator.drivers.base import Driver
from grayline.actuator.drivers.sonic import SonicDriver
from grayline.actuator.pusher import Pusher
from grayline.model.changes import Plan
from grayline.model.clock import SECOND
from grayline.model.names import device_name
from grayline.model.permits import PermitError, PermitVerifier
from grayline.protocols.actuator import WIRE_OUTCOMES
from grayline.protocols.generated.actuator_pb2 import PushRequest, PushResponse
from grayline.protocols.generated.actuator_pb2_grpc import ActuatorServicer, add_ActuatorServicer_to_server
from grayline.runtime.database import open_database
from grayline.runtime.health import serve_health
from grayline.runtime.rpc import Context, serve_rpc
from grayline.runtime.settings import Settings, required
from grayline.runtime.settings.actuator import ActuatorSettings, WritableDevice

log = logging.getLogger(__name__)
DRIVERS: dict[str, Callable[[WritableDevice, float], Driver]] = {"sonic": SonicDriver}
_DATABASE_CHECK_SECONDS = 10


class ActuatorApi(ActuatorServicer):
    def __init__(self, verifier: PermitVerifier, pusher: Pusher) -> None:
        self._verifier = verifier
        self._pusher = pusher

    async def Apply(self, request: PushRequest, context: Context) -> PushResponse:  # noqa: N802
        return await self._answer(request, context, may_push=True)

    async def Settle(self, request: PushRequest, context: Context) -> PushResponse:  # noqa: N802
        return await self._answer(request, context, may_push=False)

    async def _answer(self, request: PushRequest, context: Context, *, may_push: bool) -> PushResponse:
        try:
            plan = msgspec.json.decode(request.plan_json, type=Plan)
            permit = self._verifier.verify(request.permit, request.signature, plan.digest())
            # A caller that hangs up must not cut a push off between the journal and the read-back.
            result = await asyncio.shield(self._pusher.run(plan, permit, may_push=may_push))
        except (PermitError, msgspec.DecodeError) as error:
            log.warning("refused a call from %s: %s", context.peer(), error)
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, str(error))
        if may_push:
            log.info("%s is %s: %s", permit.change_id, result.outcome, result.detail)
        return PushResponse(outcome=WIRE_OUTCOMES[result.outcome], detail=result.detail)


def drivers_for(own: ActuatorSettings) -> dict[tuple[str, str], Driver]:
    """Unreadable credentials stop the start, so that they do not first show in an approved change."""
    for device in own.devices.values():
        if device.password is not None:
            device.password.reveal()
    for tls in {device.tls for device in own.devices.values() if not device.plaintext}:
        tls.context()
    return {
        (device_name(name), device.platform): DRIVERS[device.platform](device, own.write_timeout_seconds)
        for name, device in own.devices.items()
    }


async def serve(settings: Settings) -> None:
    own = settings.actuator
    verifier = PermitVerifier(required(own.public_key, "actuator.public_key").reveal())
    tokens = [required(own.service_token, "actuator.service_token")]
    drivers = drivers_for(own)
    async with serve_health(settings.health) as health, open_database(settings.postgres) as pool:
        pusher = Pusher(pool, drivers, lambda: time.time_ns() // 1_000_000, 2 * own.write_timeout_seconds * SECOND)
        register = partial(add_ActuatorServicer_to_server, ActuatorApi(verifier, pusher))  # type: ignore[abstract]
        async with serve_rpc(settings.rpc, settings.rpc.actuator, register, {"Apply": tokens, "Settle": tokens}):
            health.ready = True
            heartbeat = health.watch("journal", 4 * own.write_timeout_seconds + 60)
            while True:
                await pool.execute("SELECT FROM push_journal LIMIT 1")
                heartbeat()
                await asyncio.sleep(_DATABASE_CHECK_SECONDS)
