"""Wires chatops to the public topics, its receivers, and the ways in which people answer."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count
from typing import TypeVar

import aiohttp
from aiohttp import web
from msgspec.structs import asdict

from grayline.chatops.announcer import Announcer
from grayline.chatops.approvals import ApprovalWebhook, people_keys
from grayline.chatops.deliveries import Courier, forget_old
from grayline.chatops.notifiers.registry import notifiers_for
from grayline.chatops.operators import Operators
from grayline.chatops.slack.api import SlackApi
from grayline.chatops.slack.interactions import Interactions
from grayline.chatops.slack.signed import slack_route
from grayline.chatops.slack.socket_mode import SocketMode
from grayline.chatops.watchdog import Heart, keep_measuring
from grayline.model.errors import GraylineError, InputError
from grayline.protocols.remediation import CHANGES, open_remediation
from grayline.protocols.webhooks import require_tls
from grayline.runtime.bus import Received, consume, open_producer
from grayline.runtime.database import Pool, open_database
from grayline.runtime.health import Heartbeat, serve_health
from grayline.runtime.lifetime import run_together
from grayline.runtime.retention import keep_pruning
from grayline.runtime.rpc import is_loopback
from grayline.runtime.settings import Secret, Settings, required
from grayline.runtime.settings.chatops import ChatopsSettings
from grayline.runtime.settings.section import Section, split_address
from grayline.runtime.topics import INCIDENTS, Topic

log = logging.getLogger(__name__)
T = TypeVar("T")


def _now() -> int:
    return time.time_ns() // 1_000_000


def _check(own: ChatopsSettings) -> None:
    people_keys(own)
    if not (own.server_tls or own.allow_plaintext or is_loopback(own.listen)):
        raise InputError(f"{own.listen} is not on loopback: set chatops.server_tls, or chatops.allow_plaintext")
    sections: dict[str, Section] = {**own.receivers, **({"slack": own.slack} if own.slack else {})}
    if own.slack and own.slack.gateway:
        sections["slack.gateway"] = own.slack.gateway
    for name, section in sections.items():
        for key, value in asdict(section).items():
            if key == "url":
                require_tls(value, f"chatops.{name}.url", allow_plaintext=own.allow_plaintext)
            elif isinstance(value, Secret):
                value.reveal()
    if not own.receivers:
        log.warning("chatops has no receivers, so nobody is told of incidents or changes")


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


async def _keep_time(announcer: Announcer, pool: Pool, heartbeat: Heartbeat) -> None:
    for second in count():
        await announcer.pass_time()
        if second % 3600 == 0:
            await forget_old(pool)
        heartbeat()
        await asyncio.sleep(1)


async def serve(settings: Settings) -> None:
    own = settings.chatops
    _check(own)
    token = required(settings.remediation.service_token, "remediation.service_token")
    async with (
        serve_health(settings.health) as health,
        open_remediation(settings.rpc, token) as remediation,
        open_database(settings.postgres) as pool,
        open_producer(settings.kafka) as producer,
        # No limit on connections: receivers that hang must not use them up.
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()) as session,
        AsyncExitStack() as exits,
    ):

        async def follow(topic: Topic[T], group: str, announce: Callable[[T], Awaitable[None]]) -> None:
            async def handle(received: Received[T]) -> None:
                await announce(received.record)

            await consume(settings.kafka, topic, handle, group=group, producer=producer, heartbeat=health.watch(group))

        announcer, operators = Announcer(pool, own, _now), Operators(settings)
        couriers = {name: Courier(pool, name, each, _now) for name, each in notifiers_for(own, session).items()}
        application, sockets = ApprovalWebhook(own, pool, remediation, operators).application(), []
        if slack := own.slack:
            api = SlackApi(slack, session)
            interactions = Interactions(slack, api, pool, remediation, operators)
            exits.push_async_callback(interactions.finish)
            if slack.signing_secret:
                application.add_routes([slack_route(slack.signing_secret, interactions)])
            if slack.app_token:
                sockets.append(SocketMode(slack, api, session, interactions))
        hearts = [Heart(own, own.heartbeat, pool, session, health.stalled)] if own.heartbeat else []
        await announcer.start()
        await exits.enter_async_context(_listening(own, application))
        health.ready = True
        await run_together(
            follow(INCIDENTS, "chatops-incidents", announcer.incident),
            follow(CHANGES, "chatops-changes", announcer.change),
            _keep_time(announcer, pool, health.watch("clock")),
            *(courier.run(health.watch(name)) for name, courier in couriers.items()),
            *(socket.run() for socket in sockets),
            *(heart.run() for heart in hearts),
            keep_measuring(pool, own),
            keep_pruning(pool, settings.postgres, "chatops"),
        )
