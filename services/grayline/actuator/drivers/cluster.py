"""What the drivers of the two schedulers share."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from grayline.actuator.drivers.base import READ_SECONDS, DeviceError, device_errors
from grayline.model.changes import Edit
from grayline.protocols.rest import JsonApi, open_api
from grayline.runtime.settings.actuator import Cluster

C = TypeVar("C", bound=Cluster)


def require_unchanged(edit: Edit, state: str) -> None:
    if state != edit.before:
        raise DeviceError(f"{edit.device} has become {state} since it was read")


class NodeDriver(ABC, Generic[C]):
    scheduler: str

    def __init__(self, name: str, cluster: C, write_seconds: float) -> None:
        self._name = name
        self._cluster = cluster
        self._write_seconds = write_seconds

    @abstractmethod
    def headers(self, token: str) -> dict[str, str]: ...

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[JsonApi]:
        cluster = self._cluster
        with device_errors():
            token = cluster.token.reveal() if cluster.token else ""
            async with open_api(
                self.scheduler,
                cluster.url,
                self.headers(token),
                cluster.tls.context(),
                secrets=[token],
                seconds=READ_SECONDS,
            ) as api:
                yield api
