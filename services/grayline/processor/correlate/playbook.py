"""The words that go with each diagnosis, from playbooks/: its team, advice and runbook, and its look-alikes."""

from functools import cache
from importlib import resources
from typing import Literal

import msgspec

from grayline.model.kinds import Kind


class Advice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """In each text, `{cause}` stands for the root cause."""

    team: Literal["network", "compute", "storage"]
    recommendations: dict[Literal["relieve", "fix", "investigate"], list[str]]
    runbook: list[str]


class LookAlike(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Another explanation that a diagnosis checks, and the measurements that decide it."""

    # Read at the places that the diagnosis names; any one of them is enough to judge by.
    metrics: list[str]
    # What to say when it is ruled out, when it is not, and when nothing was measured.
    clear: str
    suspect: str
    missing: str
    # Suspect above this value; without it, suspect when the series is anomalous.
    above: float | None = None
    # Read on every component of those places' devices instead.
    anywhere_on_device: bool = False
    # Log lines on those devices that also make it suspect.
    signatures: list[str] = []


class Playbook(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kinds: dict[Kind, Advice] = {}
    look_alikes: dict[str, LookAlike] = {}


@cache
def playbook() -> Playbook:
    whole = Playbook()
    for file in resources.files("grayline.processor.correlate").joinpath("playbooks").iterdir():
        part = msgspec.yaml.decode(file.read_bytes(), type=Playbook)
        whole.kinds.update(part.kinds)
        whole.look_alikes.update(part.look_alikes)
    return whole
