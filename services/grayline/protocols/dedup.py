"""The client of the dedup service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
import msgspec

from grayline.model.incidents import Expectation, Incident
from grayline.protocols.generated import dedup_pb2, dedup_pb2_grpc
from grayline.runtime.rpc import call_metadata, explain, open_channel
from grayline.runtime.settings import Secret
from grayline.runtime.settings.rpc import Endpoint, RpcSettings

TIMEOUT_SECONDS = 15


class DedupClient:
    """A call that fails raises GraylineError; InputError when the request was at fault."""

    def __init__(self, channel: grpc.aio.Channel, endpoint: Endpoint, token: Secret) -> None:
        self._stub = dedup_pb2_grpc.DedupStub(channel)
        self._endpoint = endpoint
        self._token = token

    async def incidents(self, *, live_only: bool = False, limit: int | None = None) -> list[Incident]:
        """The most recently opened first."""
        found: list[Incident] = []
        request = dedup_pb2.ListIncidentsRequest(live_only=live_only)
        while True:
            page = await self._call(self._stub.ListIncidents, request)
            found += map(_incident, page.incidents)
            if not page.next_page_token or (limit is not None and len(found) >= limit):
                return found[:limit]
            request.page_token = page.next_page_token

    async def incident(self, id_or_prefix: str) -> Incident:
        request = dedup_pb2.GetIncidentRequest(id=id_or_prefix.encode(errors="replace").decode())
        return _incident((await self._call(self._stub.GetIncident, request)).incident)

    async def expect(self, expectation: Expectation) -> None:
        """Returns once the expectation is stored."""
        request = dedup_pb2.ExpectSymptomsRequest(
            change_id=expectation.change_id,
            places=[dedup_pb2.Place(device=place.device, component=place.component) for place in expectation.places],
            kinds=expectation.kinds,
            since=expectation.since,
            until=expectation.until,
        )
        await self._call(self._stub.ExpectSymptoms, request)

    async def withdraw(self, change_id: str) -> None:
        await self._call(self._stub.WithdrawExpectation, dedup_pb2.WithdrawExpectationRequest(change_id=change_id))

    async def _call(self, method: Any, request: object) -> Any:
        try:
            return await method(request, metadata=call_metadata(self._token), timeout=TIMEOUT_SECONDS)
        except grpc.aio.AioRpcError as error:
            raise explain(error, "dedup", self._endpoint) from None


@asynccontextmanager
async def open_dedup(rpc: RpcSettings, token: Secret) -> AsyncIterator[DedupClient]:
    async with open_channel(rpc, rpc.dedup) as channel:
        yield DedupClient(channel, rpc.dedup, token)


def _incident(message: dedup_pb2.Incident) -> Incident:
    return msgspec.json.decode(message.json, type=Incident)
