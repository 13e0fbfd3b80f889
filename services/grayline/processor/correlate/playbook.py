"""The words that go with each diagnosis: its advice, its runbook and its look-alikes."""

from functools import cache
from importlib import resources
from typing import Literal

import msgspec

from grayline.model.kinds import Kind


class Advice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """In each text, `{cause}` stands for the root cause."""

    recommendations: dict[Literal["relieve", "fix", "investigate"], list[str]]
    runbook: list[str]


class LookAlike(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """look_alikes.yaml explains the fields."""

    metrics: list[str]
    clear: str
    suspect: str
    missing: str
    above: float | None = None
    anywhere_on_device: bool = False
    signatures: list[str] = []


def _read(name: str) -> bytes:
    return resources.files("grayline.processor.correlate").joinpath(name).read_bytes()


@cache
def advice() -> dict[Kind, Advice]:
    return msgspec.yaml.decode(_read("runbooks.yaml"), type=dict[Kind, Advice])


@cache
def look_alikes() -> dict[str, LookAlike]:
    return msgspec.yaml.decode(_read("look_alikes.yaml"), type=dict[str, LookAlike])
