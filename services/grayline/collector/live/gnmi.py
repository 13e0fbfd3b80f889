"""Keeps a device's gNMI subscriptions alive."""

import asyncio
from contextlib import aclosing
from functools import cache
from importlib import resources

import grpc
import msgspec

from grayline.collector.live.intake import Intake
from grayline.collector.live.trouble import Trouble
from grayline.model.errors import InputError
from grayline.protocols.gnmi import Endpoint, open_channel, subscribe
from grayline.runtime.lifetime import run_together
from grayline.runtime.settings.receivers import GnmiTarget

# A sampled stream that is silent for this many intervals, and for a minute, is opened again.
_SILENT_INTERVALS = 6
_SILENT_SECONDS = 60
_STABLE_SECONDS = 5
# These say nothing about the paths that were asked for.
_NOT_ABOUT_PATHS = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
}


class _Stream(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    paths: tuple[str, ...]
    target: str = ""
    encoding: str = "PROTO"
    on_change: bool = False
    min_interval_seconds: float = 1


@cache
def _profiles() -> dict[str, list[_Stream]]:
    text = resources.files("grayline.collector").joinpath("mappings", "subscriptions.yaml").read_bytes()
    return msgspec.yaml.decode(text, type=dict[str, list[_Stream]])


class GnmiReader:
    def __init__(self, device: str, target: GnmiTarget, interval_seconds: float, intake: Intake) -> None:
        self._device = device
        self._target = target
        self._interval = target.interval_seconds or interval_seconds
        self._intake = intake
        self._undecodable = Trouble(f"gNMI {device}")

    async def run(self) -> None:
        async with open_channel(self._endpoint()) as channel:
            await run_together(*(self._keep(channel, stream) for stream in _profiles()[self._target.profile]))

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

    async def _keep(self, channel: grpc.aio.Channel, stream: _Stream) -> None:
        name = " ".join(filter(None, [stream.target, stream.paths[0] if len(stream.paths) == 1 else ""]))
        trouble = Trouble(f"gNMI {self._device} at {self._target.address} {name}".rstrip())
        while True:
            try:
                await self._read(channel, stream, trouble)
                trouble.failed("the device ended the stream")
            except TimeoutError:
                trouble.failed("the device sends nothing")
            except InputError as error:  # the password's file, which is read again for each stream
                trouble.failed(str(error))
            except grpc.aio.AioRpcError as error:
                if len(stream.paths) > 1 and error.code() not in _NOT_ABOUT_PATHS:
                    break
                trouble.failed(f"{error.code().name}: {error.details()}")
            await asyncio.sleep(trouble.wait_seconds())
        # One missing table or model fails the whole request, and must not cost the others.
        singles = [msgspec.structs.replace(stream, paths=(path,)) for path in stream.paths]
        await run_together(*(self._keep(channel, single) for single in singles))

    async def _read(self, channel: grpc.aio.Channel, stream: _Stream, trouble: Trouble) -> None:
        interval = None if stream.on_change else max(self._interval, stream.min_interval_seconds)
        patience = interval and max(_SILENT_SECONDS, _SILENT_INTERVALS * interval)
        responses = subscribe(
            channel,
            self._endpoint(),
            stream.paths,
            interval_seconds=interval,
            target=stream.target,
            encoding=stream.encoding,
        )
        now = asyncio.get_running_loop().time
        started = extended = now()
        async with aclosing(responses), asyncio.timeout(patience) as silence:
            async for response in responses:
                self._intake.receive("gnmi", self._device, response, self._undecodable)
                if now() - extended > 1:
                    extended = now()
                    silence.reschedule(patience and extended + patience)
                    # Not at the first reply: a device that answers and then hangs up needs the back-off too.
                    if extended - started > _STABLE_SECONDS:
                        trouble.recovered()
