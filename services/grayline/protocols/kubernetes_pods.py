"""Lists pods and then watches them."""

import asyncio
import random
from collections.abc import Callable
from typing import NoReturn

import aiohttp
import msgspec

from grayline.model.errors import GraylineError
from grayline.protocols.http import StatusError, answer, fetch
from grayline.protocols.kubernetes_objects import Part, Pod
from grayline.runtime.settings.collector import KubernetesApi

_PAGE_PODS = 500
# The server ends a watch after this long, so one that lasts much longer has lost its connection.
_WATCH_SECONDS = 120
_GRACE_SECONDS = 30
_EXPIRED = 410


class _ListMetadata(Part):
    resource_version: str
    rest: str = msgspec.field(default="", name="continue")


class _PodList(Part):
    metadata: _ListMetadata
    items: list[Pod] | None = None


class _Event(Part):
    type: str
    object: msgspec.Raw


class _Failure(Part):
    code: int = 0
    message: str = ""


class PodWatch:
    """`pods` mirrors the pods that `selector` matches, by uid, while `current` is set."""

    def __init__(
        self, session: aiohttp.ClientSession, api: KubernetesApi, namespace: str | None, selector: str
    ) -> None:
        self._session, self._api = session, api
        self._url = f"{api.url.rstrip('/')}/api/v1/{f'namespaces/{namespace}/' if namespace else ''}pods"
        self._query = {"labelSelector": selector}
        self.subject = f"pods with {selector} in {namespace or 'all namespaces'}"
        self._version = ""
        self.pods: dict[str, Pod] = {}
        self.current = False

    async def follow(self, changed: Callable[[Pod | None], None], watching: Callable[[], None]) -> NoReturn:
        """Tells `changed` of each pod's new state, or None after a fresh list. Ends only by raising GraylineError."""
        try:
            while True:
                await self._list()
                changed(None)
                try:
                    while True:
                        await self._watch(changed, watching)
                        await asyncio.sleep(random.uniform(0.1, 1))
                except StatusError as error:
                    if error.status != _EXPIRED:
                        raise
                await asyncio.sleep(1)
        except (msgspec.DecodeError, RecursionError) as error:
            raise GraylineError(f"not an answer of the Kubernetes API ({error})") from None
        finally:
            self.current = False

    async def _list(self) -> None:
        pods, query = dict[str, Pod](), self._query | {"limit": str(_PAGE_PODS)}
        while True:
            page = msgspec.json.decode(await fetch(self._session, self._url, self._api, query=query), type=_PodList)
            pods |= {pod.metadata.uid: pod for pod in page.items or ()}
            if not page.metadata.rest:
                break
            query["continue"] = page.metadata.rest
        self.pods, self._version, self.current = pods, page.metadata.resource_version, True

    async def _watch(self, changed: Callable[[Pod | None], None], watching: Callable[[], None]) -> None:
        query = self._query | {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }
        seconds, pending = _WATCH_SECONDS + _GRACE_SECONDS, b""
        async with answer(self._session, self._url, self._api, seconds=seconds, query=query) as content:
            watching()
            async for chunk in content.iter_any():
                *lines, pending = (pending + chunk).split(b"\n")
                if len(pending) > self._api.max_megabytes << 20:
                    raise GraylineError(f"an event is larger than max_megabytes ({self._api.max_megabytes})")
                for line in filter(bytes.strip, lines):
                    if pod := self._apply(msgspec.json.decode(line, type=_Event)):
                        changed(pod)

    def _apply(self, event: _Event) -> Pod | None:
        if event.type == "ERROR":
            failure = msgspec.json.decode(event.object, type=_Failure)
            raise StatusError(failure.code, failure.message)
        pod = msgspec.json.decode(event.object, type=Pod)
        self._version = pod.metadata.resource_version
        if event.type == "BOOKMARK":
            return None
        if event.type == "DELETED":
            self.pods.pop(pod.metadata.uid, None)
        else:
            self.pods[pod.metadata.uid] = pod
        return pod
