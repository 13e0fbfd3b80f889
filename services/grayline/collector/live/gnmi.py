"""Keeps a device's gNMI subscriptions alive."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, closing, suppress

import grpc
import msgspec

from grayline.collector.live.intake import Intake
from grayline.collector.live.nvue import poll_nvue
from grayline.collector.live.profiles import Stream, profile_of
from grayline.collector.live.repeats import Repeats
from grayline.collector.live.sonic_config import poll_sonic_config
from grayline.collector.live.trouble import Trouble
from grayline.collector.sources.gnmi.decoder import DIALECT_MARK, dialect_payload
from grayline.collector.sources.gnmi.paths import Dialect
from grayline.model.errors import InputError
from grayline.protocols.gnmi import Endpoint, subscribe
from grayline.protocols.grpc_streams import CallError, StreamChannel
from grayline.runtime.lifetime import run_together
from grayline.runtime.settings.receivers import Encoding, GnmiTarget

log = logging.getLogger(__name__)

# A sampled stream that is silent for this many intervals, and for a minute, is opened again.
_SILENT_INTERVALS = 6
_SILENT_SECONDS = 60
_STABLE_SECONDS = 5
# Well inside the 45 seconds for which the processor takes a level as current.
_HEARTBEAT_SECONDS = 20
_SETUP_SECONDS = 2
# The longest that a sample waits to be read with others. It is also no more than a tenth of the shortest interval.
_GATHER_SECONDS = 0.25
_RETRY_OPTIONAL_SECONDS = 1800
_FALLBACKS: dict[Encoding, Encoding] = {"proto": "json_ietf", "json_ietf": "json"}
# These say nothing about the paths that were asked for.
_NOT_ABOUT_PATHS = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
}


class GnmiReader:
    def __init__(self, device: str, target: GnmiTarget, interval_seconds: float, intake: Intake) -> None:
        self._device = device
        self._target = target
        self._interval = target.interval_seconds or interval_seconds
        self._intake = intake
        self._undecodable = Trouble(f"gNMI {device}")
        self._streams, self._dialect = profile_of(target)
        self._setting_up = asyncio.Lock()
        self._heard_at = float("-inf")

    async def run(self) -> None:
        # An optional fast stream only samples again what another has.
        faster = self._target.fast_interval_seconds < self._interval
        streams = [stream for stream in self._streams if faster or not (stream.fast and stream.optional)]
        nvue = [poll_nvue(self._device, self._target, self._intake)] if self._target.nvue_port else []
        target = self._target
        config = [poll_sonic_config(self._device, self._endpoint, self._intake)] if target.profile == "sonic" else []
        tls = None if target.plaintext else target.tls.context
        gather = min(_GATHER_SECONDS, min(self._interval, target.fast_interval_seconds) / 10)
        with closing(StreamChannel(target.address, tls, target.server_name, gather)) as channel:
            await run_together(*(self._keep(channel, stream) for stream in streams), *nvue, *config)

    def _endpoint(self) -> Endpoint:
        target, tls = self._target, self._target.tls
        ca_file, cert_file, key_file = (
            str(path) if path else None for path in (tls.ca_file, tls.cert_file, tls.key_file)
        )
        return Endpoint(
            address=target.address,
            plaintext=target.plaintext,
            ca_file=ca_file,
            cert_file=cert_file,
            key_file=key_file,
            server_name=target.server_name,
            username=target.username,
            password=target.password.reveal() if target.password else None,
        )

    async def _keep(self, channel: StreamChannel, stream: Stream) -> None:
        name = " ".join(filter(None, [stream.target, stream.paths[0] if len(stream.paths) == 1 else ""]))
        subject = f"gNMI {self._device} at {self._target.address} {name}".rstrip()
        trouble = Trouble(subject)
        while True:
            try:
                await self._read(channel, stream, trouble)
                trouble.failed("the device ended the stream")
            except TimeoutError:
                trouble.failed("the device sends nothing")
                channel.drop_if_silent(_SILENT_SECONDS / 2)
            except InputError as error:  # the password's file, which is read again for each stream
                trouble.failed(str(error))
            except CallError as error:
                cause, refused = str(error), error.code not in _NOT_ABOUT_PATHS
                if (
                    refused
                    and "encoding" in cause.lower()
                    and not self._target.encoding
                    and stream.encoding in _FALLBACKS
                ):
                    stream = msgspec.structs.replace(stream, encoding=_FALLBACKS[stream.encoding])
                    continue
                if refused and len(stream.paths) > 1:
                    break
                if refused and stream.optional:
                    log.info("%s is not offered: %r", subject, cause[:400])
                    trouble.recovered()
                    await asyncio.sleep(_RETRY_OPTIONAL_SECONDS)
                    continue
                trouble.failed(cause)
            await asyncio.sleep(trouble.wait_seconds())
        # One missing table or model fails the whole request, and must not cost the others.
        trouble.recovered()
        singles = [msgspec.structs.replace(stream, paths=(path,)) for path in stream.paths]
        await run_together(*(self._keep(channel, single) for single in singles))

    async def _read(self, channel: StreamChannel, stream: Stream, trouble: Trouble) -> None:
        wanted = min(self._interval, self._target.fast_interval_seconds) if stream.fast else self._interval
        interval = max(wanted, stream.min_interval_seconds)
        holds = stream.hold if stream.on_change else self._target.suppress_redundant
        responses = subscribe(
            channel,
            self._endpoint(),
            stream.paths,
            interval_seconds=None if stream.on_change else interval,
            target=stream.target,
            origin=stream.origin,
            encoding=stream.encoding.upper(),
            heartbeat_seconds=max(interval, _HEARTBEAT_SECONDS) if holds else 0,
        )
        # An optional path may be accepted and hold nothing.
        patience = None if stream.on_change or stream.optional else max(_SILENT_SECONDS, _SILENT_INTERVALS * interval)
        repeats = Repeats(interval) if holds else None
        helpers = [asyncio.create_task(self._repeat(repeats, interval))] if repeats else []
        try:
            await self._follow(responses, patience, repeats, trouble)
        finally:
            for helper in helpers:
                helper.cancel()

    async def _follow(
        self,
        responses: AsyncGenerator[list[bytes], None],
        patience: float | None,
        repeats: Repeats | None,
        trouble: Trouble,
    ) -> None:
        loop = asyncio.get_running_loop()
        answered = asyncio.Event()
        await self._setting_up.acquire()
        turn = asyncio.create_task(_wait_for(answered))
        # Cumulus sets up one subscription at a time, and refuses one that comes meanwhile.
        turn.add_done_callback(lambda _: self._setting_up.release())
        heard_at, stable = loop.time(), None
        try:
            async with aclosing(responses), _until_silent(patience, lambda: heard_at):
                async for batch in responses:
                    if stable is None:
                        answered.set()
                        # Not at once: a device that answers and then hangs up needs the back-off too.
                        stable = loop.call_later(_STABLE_SECONDS, trouble.recovered)
                        if self._dialect != Dialect():
                            self._receive([dialect_payload(self._dialect)])
                    heard_at = self._heard_at = loop.time()
                    self._receive([response for response in batch if not response.startswith(DIALECT_MARK)])
                    if repeats:
                        for response in batch:
                            repeats.note(response, self._heard_at)
        finally:
            turn.cancel()
            if stable:
                stable.cancel()

    async def _repeat(self, repeats: Repeats, interval: float) -> None:
        while True:
            await asyncio.sleep(interval / 10)
            self._receive(repeats.due(asyncio.get_running_loop().time(), self._heard_at))

    def _receive(self, payloads: list[bytes]) -> None:
        if payloads:
            self._intake.receive_all("gnmi", self._device, payloads, self._undecodable)


@asynccontextmanager
async def _until_silent(seconds: float | None, heard_at: Callable[[], float]) -> AsyncIterator[None]:
    """Raises TimeoutError. Looking now and then costs less than moving a deadline at each message."""

    async def watch(seconds: float) -> None:
        now = asyncio.get_running_loop().time
        while (left := heard_at() + seconds - now()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)
        limit.reschedule(now())

    async with asyncio.timeout(None) as limit:
        watcher = asyncio.create_task(watch(seconds)) if seconds else None
        try:
            yield
        finally:
            if watcher:
                watcher.cancel()


async def _wait_for(answer: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(answer.wait(), _SETUP_SECONDS)
