"""The slurmrestd calls that read and set the state of nodes."""

from urllib.parse import quote

import msgspec

from grayline.protocols.rest import JsonApi, RestError


class SlurmNode(msgspec.Struct, frozen=True):
    name: str
    # The base state and its flags, such as IDLE and DRAIN.
    state: list[str]
    reason: str | None = None


class SlurmNodes:
    """Each call makes one attempt, and raises `RestError` if it fails."""

    def __init__(self, api: JsonApi, api_version: str) -> None:
        self._api = api
        self._root = f"/slurm/{api_version}"

    async def nodes(self) -> list[SlurmNode]:
        try:
            return msgspec.convert(await self._call("GET", "nodes", None), list[SlurmNode])
        except msgspec.ValidationError as error:
            raise RestError(f"slurmrestd gave an unexpected answer: {error}", status=200) from None

    async def set_state(self, node: str, state: str, reason: str | None = None) -> None:
        body = {"state": [state]} | ({"reason": reason} if reason else {})
        await self._call("POST", f"node/{quote(node, safe='')}", body)

    async def _call(self, method: str, path: str, body: object) -> object:
        reply = await self._api.call(method, f"{self._root}/{path}", body=body)
        if reply.get("errors"):
            raise RestError(f"slurmrestd {method} {path} gave: {self._api.quote(reply['errors'])}", status=200)
        return reply.get("nodes")
