"""Wires chatops to the public topics, its endpoints and the approval webhook."""

import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar

import aiohttp
from aiohttp import web

from grayline.chatops.approvals import ApprovalWebhook, people_keys
from grayline.chatops.deliveries import deliver, enqueue
from grayline.chatops.notices import Notice, change_notice, incident_notice, recipients
from grayline.chatops.operators import Operators
from grayline.chatops.slack.api import SlackApi
from grayline.chatops.slack.interactions import Interactions
from grayline.chatops.slack.signed import slack_route
from grayline.chatops.webhook_sender import WebhookSender
from grayline.model.errors import GraylineError, InputError
from grayline.protocols.remediation import CHANGES, open_remediation
from grayline.protocols.webhooks import require_tls
from grayline.runtime.bus import Received, consume, open_producer
from grayline.runtime.database import open_database
from grayline.runtime.health import serve_health
from grayline.runtime.lifetime import run_together
from grayline.runtime.rpc import is_loopback
from grayline.runtime.settings import Settings, required
from grayline.runtime.settings.chatops import ChatopsSettings
from grayline.runtime.settings.section import split_address
from grayline.runtime.topics import INCIDENTS, Topic

log = logging.getLogger(__name__)
T = TypeVar("T")


def _now() -> int:
    return time.time_ns() // 1_000_000


def _check(own: ChatopsSettings) -> None:
    people_keys(own)
    if not (own.server_tls or own.allow_plaintext or is_loopback(own.listen)):
        raise InputError(f"{own.listen} is not on loopback: set chatops.server_tls, or chatops.allow_plaintext")
    for name, endpoint in own.endpoints.items():
        require_tls(endpoint.url, f"chatops.endpoints.{name}.url", allow_plaintext=own.allow_plaintext)
    if not own.endpoints:
        log.warning("chatops.endpoints is empty, so nobody is told of incidents or changes")


@asynccontextmanager
async def _listening(own: ChatopsSettings, application: web.Application) -> AsyncIterator[None]:
    tls = own.server_tls.context() if own.server_tls else None
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *split_address(own.listen), ssl_context=tls).start()
        except (OSError, OverflowError) as error:
            raise GraylineError(f"cannot serve the approval webhook on {own.listen}: {error}") from None
        yield
    finally:
        await runner.cleanup()


async def serve(settings: Settings) -> None:
    own = settings.chatops
    _check(own)
    token = required(settings.remediation.service_token, "remediation.service_token")
    async with (
        serve_health(settings.health) as health,
        open_remediation(settings.rpc, token) as remediation,
        open_database(settings.postgres) as pool,
        open_producer(settings.kafka) as producer,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session,
        AsyncExitStack() as exits,
    ):
        application = ApprovalWebhook(own, pool, remediation).application()
        if (slack := own.slack) and slack.signing_secret:
            interactions = Interactions(slack, SlackApi(slack, session), pool, remediation, Operators(settings))
            exits.push_async_callback(interactions.finish)
            application.add_routes([slack_route(slack.signing_secret, interactions)])
        await exits.enter_async_context(_listening(own, application))

        async def announce(topic: Topic[T], group: str, notice_of: Callable[[T], Notice | None]) -> None:
            async def handle(received: Received[T]) -> None:
                if (notice := notice_of(received.record)) is not None:
                    await enqueue(pool, recipients(own.endpoints, notice), notice, _now())

            await consume(settings.kafka, topic, handle, group=group, producer=producer, heartbeat=health.watch(group))

        senders = {name: WebhookSender(name, endpoint, session) for name, endpoint in own.endpoints.items()}
        health.ready = True
        await run_together(
            announce(INCIDENTS, "chatops-incidents", incident_notice),
            announce(CHANGES, "chatops-changes", change_notice),
            *(deliver(pool, name, sender, _now, health.watch(f"endpoint {name}")) for name, sender in senders.items()),
        )
