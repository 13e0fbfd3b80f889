"""The inventory: what each device is for, and how it should be cabled. YAML, JSON or a table."""

import re
from functools import lru_cache

from msgspec.structs import replace

from grayline.collector.sources.base import DecodeError, Fact, Sink
from grayline.collector.sources.inventory.document import SECTIONS, read_document
from grayline.collector.sources.inventory.plan import IntendedFabric
from grayline.collector.sources.inventory.schedule import is_schedule, read_schedule
from grayline.collector.sources.parsing.typed_text import MAX_YAML_VALUES, to_text
from grayline.model.telemetry.facts import Neighbour
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import compose_yaml

__all__ = ["MAX_BYTES", "SECTIONS", "InventoryDecoder", "is_inventory", "read_inventory"]

MAX_BYTES = 32 << 20
_NAMES = "|".join(SECTIONS)
_SECTION = re.compile(rf"""^[ \t{{]*["']?(?:{_NAMES})["']?[ \t]*:(?![,;\t]*[,;])""", re.IGNORECASE | re.MULTILINE)


class InventoryDecoder:
    def __init__(self, device: str) -> None:
        """An inventory speaks of other devices than its target."""
        self._payload: bytes | None = None
        self._read: tuple[list[Fact], list[TextError]] = ([], [])
        # The empty counterpart of all that was ever stated.
        self._stated: dict[Fact, None] = {}
        self._said: tuple[Fact, ...] = ()

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        if payload != self._payload:
            self._payload, self._read = payload, read_inventory(payload)
            self._said = (*self._withdrawals(), *self._read[0])
        facts, errors = self._read
        sink.facts(self._said)
        if errors:
            more = f" (and {len(errors) - 1} more)" if errors[1:] else ""
            raise DecodeError(f"inventory {errors[0]}{more}", partial=bool(facts))

    def _withdrawals(self) -> list[Fact]:
        """For what the present content no longer states."""
        facts, errors = self._read
        present = dict.fromkeys(map(_emptied, facts))
        self._stated |= present
        # A file with errors may only have lost a part of itself.
        return [] if errors else [fact for fact in self._stated if fact not in present]


def _emptied(fact: Fact) -> Fact:
    if isinstance(fact, Neighbour):
        return Neighbour(fact.time, fact.device, fact.port, "", "", planned=True)
    return replace(fact, value="")


def is_inventory(head: str) -> bool:
    """From the top of a file that is not JSON."""
    return bool(re.search(rf"(?im)^(?:{_NAMES}) *:", head)) or is_schedule(head)


# A live collector reads each content twice, for its targets and to publish it, and a large site's takes seconds.
@lru_cache(maxsize=1)
def read_inventory(content: bytes) -> tuple[list[Fact], list[TextError]]:
    """Everything that could be read, and what is wrong with the rest."""
    plan = IntendedFabric()
    try:
        if len(content) > MAX_BYTES:
            raise TextError(1, f"it is larger than {MAX_BYTES >> 20} MiB")
        text = to_text(content)
        if is_schedule(text) or not _is_document(text):
            read_schedule(text, plan)
        else:
            read_document(compose_yaml(text, MAX_YAML_VALUES), plan)
    except TextError as error:
        plan.errors.append(error)
    return plan.facts, plan.errors


def _is_document(text: str) -> bool:
    """A table whose header is not understood should hear about its header, not about YAML."""
    lines = [line for line in text[:4096].split("\n") if line.strip() and not line.startswith("#")][:5]
    tabular = any(re.match(r"[^:{\[]*[,;\t|]", line.strip()) for line in lines)
    return bool(_SECTION.search(text)) or text.lstrip().startswith(("{", "[")) or not tabular
