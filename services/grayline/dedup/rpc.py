"""The gRPC service of proto/dedup.proto."""
# ruff: noqa: N802 (gRPC names the methods)

import msgspec
from grpc import StatusCode

from grayline.dedup import queries
from grayline.dedup.store import Store
from grayline.model.errors import InputError
from grayline.model.incidents import Expectation, Incident
from grayline.model.kinds import Kind
from grayline.model.names import Place
from grayline.protocols.generated import dedup_pb2 as wire
from grayline.protocols.generated.dedup_pb2_grpc import DedupServicer
from grayline.runtime.database import Pool
from grayline.runtime.rpc import Context
from grayline.runtime.settings import Secret, required
from grayline.runtime.settings.dedup import DedupSettings

PAGE_SIZE = 200
_MATCHES_NAMED = 5


def tokens_by_method(settings: DedupSettings) -> dict[str, list[Secret]]:
    """With no service token, nobody can keep an incident from paging."""
    reader = required(settings.read_token, "dedup.read_token")
    services = [] if settings.service_token is None else [settings.service_token]
    if any(service.reveal() == reader.reveal() for service in services):
        raise InputError("dedup.read_token and dedup.service_token must differ")
    return {
        "ListIncidents": [reader, *services],
        "GetIncident": [reader, *services],
        "ExpectSymptoms": services,
        "WithdrawExpectation": services,
    }


class DedupRpc(DedupServicer):
    def __init__(self, pool: Pool, store: Store) -> None:
        self._pool, self._store = pool, store

    async def ListIncidents(self, request: wire.ListIncidentsRequest, context: Context) -> wire.ListIncidentsResponse:
        if not request.page_token.isprintable():
            await context.abort(StatusCode.INVALID_ARGUMENT, "the page token is not one that was given out")
        size = min(request.page_size or PAGE_SIZE, PAGE_SIZE)
        found = await queries.newest_first(
            self._pool, live_only=request.live_only, after=request.page_token, limit=size + 1
        )
        return wire.ListIncidentsResponse(
            incidents=map(_on_wire, found[:size]), next_page_token=found[size - 1].id if len(found) > size else ""
        )

    async def GetIncident(self, request: wire.GetIncidentRequest, context: Context) -> wire.GetIncidentResponse:
        shown = repr(request.id[:80])
        if not request.id or not request.id.isprintable():
            await context.abort(StatusCode.INVALID_ARGUMENT, f"{shown} is not an incident's id")
        found = await queries.starting_with(self._pool, request.id, _MATCHES_NAMED)
        if not found:
            await context.abort(StatusCode.NOT_FOUND, f"no incident's id starts with {shown}")
        if len(found) > 1 and found[0].id != request.id:
            ids = ", ".join(incident.id for incident in found)
            await context.abort(StatusCode.INVALID_ARGUMENT, f"{shown} matches several incidents, among them {ids}")
        return wire.GetIncidentResponse(incident=_on_wire(found[0]))

    async def ExpectSymptoms(
        self, request: wire.ExpectSymptomsRequest, context: Context
    ) -> wire.ExpectSymptomsResponse:
        try:
            expectation = _expectation(request)
        except ValueError as error:
            await context.abort(StatusCode.INVALID_ARGUMENT, str(error)[:200])
        await self._store.expect(expectation)
        return wire.ExpectSymptomsResponse()

    async def WithdrawExpectation(
        self, request: wire.WithdrawExpectationRequest, context: Context
    ) -> wire.WithdrawExpectationResponse:
        await self._store.withdraw(request.change_id)
        return wire.WithdrawExpectationResponse()


def _on_wire(incident: Incident) -> wire.Incident:
    return wire.Incident(id=incident.id, revision=incident.revision, json=msgspec.json.encode(incident).decode())


def _expectation(request: wire.ExpectSymptomsRequest) -> Expectation:
    if not (request.change_id and request.places and request.kinds):
        raise ValueError("an expectation needs a change id, places and kinds")
    if request.until < request.since:
        raise ValueError("an expectation cannot end before it starts")
    places = [Place(place.device, place.component if place.HasField("component") else None) for place in request.places]
    return Expectation(request.change_id, places, [Kind(kind) for kind in request.kinds], request.since, request.until)
