"""Slurm, through slurmrestd. A node's reason tells whether its state is ours to change."""

from collections.abc import Sequence

from grayline.actuator.drivers.base import the_node
from grayline.actuator.drivers.cluster import NodeDriver, require_unchanged
from grayline.model.changes import Edit
from grayline.model.edits import CORDONED, DRAINED, HELD, IN_SERVICE, Target
from grayline.protocols.slurm import auth_headers
from grayline.protocols.slurm_nodes import SlurmNode, SlurmNodes
from grayline.runtime.settings.actuator import SlurmCluster

_WHEN_JOBS_END = "grayline: drain when its jobs end"
_AT_ONCE = "grayline: drained at once"
# The states to set, in order. DRAIN keeps a DOWN node out when it registers again. RESUME is only for a node that we
# put down: it would also revive one that went down by itself.
_STEPS: dict[tuple[str, str], list[tuple[str, str | None]]] = {
    (IN_SERVICE, CORDONED): [("DRAIN", _WHEN_JOBS_END)],
    (IN_SERVICE, DRAINED): [("DRAIN", _WHEN_JOBS_END), ("DOWN", _AT_ONCE)],
    (CORDONED, DRAINED): [("DOWN", _AT_ONCE)],
    (CORDONED, IN_SERVICE): [("UNDRAIN", None)],
    (DRAINED, IN_SERVICE): [("RESUME", None)],
    (DRAINED, CORDONED): [("RESUME", None), ("DRAIN", _WHEN_JOBS_END)],
}


def _state(node: SlurmNode) -> str:
    if "DOWN" in node.state and node.reason == _AT_ONCE:
        return DRAINED
    if "DRAIN" in node.state and node.reason == _WHEN_JOBS_END:
        return CORDONED
    return HELD if {"DOWN", "DRAIN", "FAIL"} & {*node.state} else IN_SERVICE


class SlurmDriver(NodeDriver[SlurmCluster]):
    scheduler = "slurmrestd"

    def headers(self, token: str) -> dict[str, str]:
        return auth_headers(self._cluster.user, token)

    async def native_name(self) -> str:
        return (await self._node()).name

    async def read(self, targets: Sequence[Target]) -> list[str]:
        return [_state(await self._node())] * len(targets)

    async def write(self, edit: Edit) -> str:
        node, steps = await self._node(), _STEPS[edit.before, edit.after]
        require_unchanged(edit, _state(node))
        async with self._connected() as connection:
            for state, reason in steps:
                await SlurmNodes(connection, self._cluster.api_version).set_state(node.name, state, reason)
        return f"slurmrestd accepted {' and '.join(state for state, _ in steps)} for {node.name}"

    async def _node(self) -> SlurmNode:
        async with self._connected() as connection:
            nodes = {node.name: node for node in await SlurmNodes(connection, self._cluster.api_version).nodes()}
        return nodes[the_node(self._name, nodes, "Slurm")]
