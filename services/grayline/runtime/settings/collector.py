"""The `collector` section."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from grayline.model.names import device_name
from grayline.runtime.settings.receivers import GnmiTarget, SyslogListener
from grayline.runtime.settings.secret import Secret
from grayline.runtime.settings.section import Megabytes, Seconds, Section
from grayline.runtime.settings.tls import ClientTls

DeviceName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]{0,252}\Z")]


class HttpTarget(Section, frozen=True, kw_only=True):
    url: str
    interval_seconds: Seconds | None = None
    timeout_seconds: Seconds = 10.0
    max_megabytes: Megabytes = 16
    tls: ClientTls = ClientTls()
    token: Secret | None = None

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("url must be http://HOST... or https://HOST...")
        if parts.username is not None:
            raise ValueError("url must not hold credentials; use token")


class PrometheusTarget(HttpTarget, frozen=True, kw_only=True):
    # The host that the page describes.
    device: DeviceName


class SlurmTarget(HttpTarget, frozen=True, kw_only=True):
    max_megabytes: Megabytes = 128
    api_version: Annotated[str, msgspec.Meta(pattern=r"\Av\d+\.\d+\.\d+\Z")] = "v0.0.41"
    user: Annotated[str, msgspec.Meta(pattern=r"\A[\w.@-]+\Z")] | None = None


class CollectorSettings(Section, frozen=True, kw_only=True):
    # Replicas share one list of targets; this one reads share number `shard`, counted from 0.
    shard: Annotated[int, msgspec.Meta(ge=0)] = 0
    shards: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1
    interval_seconds: Seconds = 10.0
    # How much telemetry waits in memory for Kafka before the oldest is dropped.
    buffer_megabytes: Megabytes = 128
    inventory_file: Path | None = None
    # By device name.
    gnmi: dict[DeviceName, GnmiTarget] = {}
    prometheus: list[PrometheusTarget] = []
    syslog: SyslogListener | None = None
    slurm: SlurmTarget | None = None

    def __post_init__(self) -> None:
        if self.shard >= self.shards:
            raise ValueError(f"shard is counted from 0, so it must be less than shards ({self.shards})")
        names: dict[str, str] = {}
        for name in self.gnmi:
            if (other := names.setdefault(device_name(name), name)) != name:
                raise ValueError(f"the gnmi targets {other} and {name} are one device: case and domain do not count")
