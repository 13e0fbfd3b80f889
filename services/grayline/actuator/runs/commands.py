"""The reviewed commands, and how a run's arguments enter them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from grayline.model.errors import InputError
from grayline.model.nodes.runs import Command
from grayline.runtime.settings.sections.actuator import ActuatorSettings, NodeCommand
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import load_yaml

_PLACEHOLDER = re.compile(r"(?<![$%])\{([a-z_]+)\}")
# Each word is quoted anyway. This keeps a value inert in a site's `sh -c` too, and from passing as an option.
_PLAIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.,:/+=@-]{0,1023}")


class RefusedError(Exception):
    """The run can never start."""


@dataclass(frozen=True)
class Reviewed:
    summary: Command
    argv: list[str]
    # On Kubernetes, the pod whose first container runs it.
    pod: dict[str, Any] | None

    def words(self, arguments: Mapping[str, str], nodes: list[str], rank: int = 0) -> list[str]:
        """The command line on the node at `rank`. A value never adds a word, and is not searched for placeholders."""
        own = {"node": nodes[rank], "peer": nodes[rank - 1], "nodes": ",".join(nodes), "rank": str(rank)}
        values = {**arguments, **own}

        def value(found: re.Match[str]) -> str:
            if found[1] not in values:
                raise RefusedError(f"the command {self.summary.name} needs a value for {found[0]}")
            if not _PLAIN.fullmatch(values[found[1]]):
                raise RefusedError(f"the value for {found[0]} is not a plain name or number")
            return values[found[1]]

        return [_PLACEHOLDER.sub(value, word) for word in self.argv]


def load_commands(own: ActuatorSettings) -> dict[str, Reviewed]:
    usual = own.kubernetes.jobs.pod_file if own.kubernetes and own.kubernetes.jobs else None
    return {name: _reviewed(name, command, command.pod_file or usual) for name, command in own.commands.items()}


def _reviewed(name: str, command: NodeCommand, pod_file: Path | None) -> Reviewed:
    pod = _load_pod(pod_file) if pod_file else None
    content = msgspec.json.encode([command.argv, command.purpose, command.minutes, pod], order="sorted")
    summary = Command(
        name=name,
        purpose=command.purpose,
        digest=hashlib.sha256(content).hexdigest(),
        minutes=command.minutes,
        nodes=command.nodes,
        reader=command.reader,
    )
    return Reviewed(summary, command.argv, pod)


class _PodSpec(msgspec.Struct):
    containers: list[dict[str, Any]]


class _Pod(msgspec.Struct):
    spec: _PodSpec
    metadata: dict[str, Any] = {}


def _load_pod(path: Path) -> dict[str, Any]:
    try:
        pod: dict[str, Any] = load_yaml(path.read_bytes())
        containers = msgspec.convert(pod, _Pod).spec.containers
    except (OSError, TextError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not usable as a pod: {error}") from None
    if len(containers) != 1:
        raise InputError(f"the pod in {path} must have exactly one container")
    return pod
