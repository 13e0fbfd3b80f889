"""Takes state from a backup through the findings since, without telling their story a second time."""

from collections.abc import AsyncIterable, Mapping

from grayline.dedup.expectations import LINK_LOST
from grayline.dedup.lifecycle import Deduplicator
from grayline.dedup.store import publish
from grayline.model.clock import TICK, to_millis
from grayline.model.findings import FindingBatch
from grayline.model.incidents import Expectation, Incident
from grayline.model.routing import Routing
from grayline.model.tuning import Tuning
from grayline.runtime.database import Connection
from grayline.runtime.topics import FINDINGS


async def catch_up(
    connection: Connection,
    tuning: Tuning,
    routing: Routing,
    findings: AsyncIterable[FindingBatch],
    published: Mapping[str, Incident],
) -> int:
    """Returns how many incidents were revised.

    The findings give the state. The `published` revisions win over what they give, as only those know what people did.
    """
    deduplicator = Deduplicator(tuning, await connection.fetchval("SELECT snapshot FROM dedup_state"), routing)
    stored = {row["id"]: row["revision"] for row in await connection.fetch("SELECT id, revision FROM incidents")}
    newer = {id_: each for id_, each in published.items() if each.revision > stored.get(id_, 0)}
    for incident in newer.values():
        if incident.change_id is not None and incident.id not in stored:
            deduplicator.expect(_expectation_behind(incident, incident.change_id))
    for row in await connection.fetch("SELECT record FROM finding_parts ORDER BY tick, part"):
        deduplicator.accept(FINDINGS.codec.decode(row["record"]))
    derived = {each.id: each async for batch in findings for each in deduplicator.accept(batch)}
    for id_, incident in newer.items():
        if id_ not in derived or incident.revision >= derived[id_].revision:
            derived[id_] = incident
            deduplicator.adopt(incident)
    await publish(connection, list(derived.values()))
    await connection.execute("DELETE FROM finding_parts")
    await connection.execute(
        "UPDATE dedup_state SET version = version + 1, snapshot = $1, tick = $2",
        *(deduplicator.snapshot(), deduplicator.tick),
    )
    return len(derived)


def _expectation_behind(incident: Incident, change_id: str) -> Expectation:
    """Remediation's own word was lost with the database, but its effect is on record."""
    since = to_millis(incident.started_at) - TICK
    until = to_millis(incident.resolved_at or incident.updated_at)
    kinds = list(dict.fromkeys([incident.kind, *LINK_LOST]))
    return Expectation(change_id, incident.root_cause, kinds, since, until, transient=not incident.status.live)
