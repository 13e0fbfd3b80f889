"""The dedup service: findings in, incidents out."""

from functools import partial

from grayline.dedup.rpc import DedupRpc, tokens_by_method
from grayline.dedup.store import OUTBOX, Store
from grayline.model.findings import FindingBatch
from grayline.protocols.generated.dedup_pb2_grpc import add_DedupServicer_to_server
from grayline.runtime.bus import Received, consume, open_producer
from grayline.runtime.database import open_database
from grayline.runtime.health import serve_health
from grayline.runtime.lifetime import run_together
from grayline.runtime.rpc import serve_rpc
from grayline.runtime.settings import Settings
from grayline.runtime.topics import FINDINGS


async def serve(settings: Settings) -> None:
    tokens = tokens_by_method(settings.dedup)
    async with (
        serve_health(settings.health) as health,
        open_database(settings.postgres) as pool,
        open_producer(settings.kafka) as producer,
    ):
        store = Store(pool, settings.detection)

        async def accept(received: Received[FindingBatch]) -> None:
            await store.accept(received.record, received.offset)

        register = partial(add_DedupServicer_to_server, DedupRpc(pool, store))
        async with serve_rpc(settings.rpc, settings.rpc.dedup, register, tokens):
            health.ready = True
            await run_together(
                consume(
                    settings.kafka,
                    FINDINGS,
                    accept,
                    group="dedup",
                    producer=producer,
                    heartbeat=health.watch("findings"),
                ),
                OUTBOX.relay(pool, producer, health.watch("outbox")),
            )
