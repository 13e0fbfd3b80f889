"""Starting and stopping a service's process."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from grayline.runtime.logs import start_logging
from grayline.runtime.settings import Settings
from grayline.runtime.tracing import start_tracing

log = logging.getLogger(__name__)
# Under the 30 s that Kubernetes allows by default.
_STOP_SECONDS = 25


def run_service(name: str, serve: Callable[[Settings], Awaitable[None]], settings: Settings) -> None:
    """Runs `serve` until it ends. SIGTERM and SIGINT cancel it, so it cleans up in `finally` and `async with`."""
    start_logging(name)
    tracing = start_tracing(name, settings.tracing)

    async def until_signalled() -> None:
        task = asyncio.ensure_future(serve(settings))

        def stop() -> None:
            _limit_stopping()
            task.cancel()

        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        try:
            with suppress(asyncio.CancelledError):
                await task
        except Exception as error:
            # Logged now, in case the limit cuts the exit short.
            log.error("failed: %s: %s", type(error).__name__, error)
            _limit_stopping()
            raise
        log.info("stopped")

    try:
        asyncio.run(until_signalled())
    finally:
        tracing.shutdown()


def _limit_stopping() -> None:
    """With the brokers gone, Faust's consumer thread never ends. Every service is safe to kill at any moment."""

    def give_up() -> None:
        log.error("did not stop within %d s", _STOP_SECONDS)
        os._exit(1)

    timer = threading.Timer(_STOP_SECONDS, give_up)
    timer.daemon = True
    timer.start()


async def run_together(*loops: Coroutine[Any, Any, object]) -> None:
    """Runs the loops until all end or one fails. Unlike a TaskGroup, it raises that failure as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            for loop in loops:
                group.create_task(loop)
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__
