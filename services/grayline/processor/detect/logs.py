"""Recognises log lines by their signatures and collapses repeats."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import resources

import msgspec

from grayline.model.digests import LogEvent
from grayline.model.telemetry import LogLine

# Patterns see no more of a line than this, which bounds their cost and the size of evidence.
MAX_MESSAGE = 1000


class Signature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    contains: str
    pattern: str
    fields: dict[str, str] = {}


class Signatures:
    def __init__(self, signatures: list[Signature]) -> None:
        self._compiled = [(signature, re.compile(signature.pattern)) for signature in signatures]
        self._any_literal = re.compile("|".join(re.escape(signature.contains) for signature in signatures))

    def match(self, message: str) -> tuple[str, dict[str, str]] | None:
        if not self._any_literal.search(message):
            return None
        for signature, pattern in self._compiled:
            if signature.contains in message and (found := pattern.search(message)):
                groups = {name: text for name, text in found.groupdict().items() if text is not None}
                return signature.name, signature.fields | groups
        return None


@cache
def signatures() -> Signatures:
    text = resources.files("grayline.processor.detect").joinpath("signatures.yaml").read_bytes()
    return Signatures(msgspec.yaml.decode(text, type=list[Signature]))


def recognise(lines: Iterable[LogLine]) -> list[LogEvent]:
    """One tick's events in time order."""
    events: dict[object, LogEvent] = {}
    for line in sorted(set(lines), key=lambda line: (line.time, line.device, line.message)):
        message = line.message[:MAX_MESSAGE]
        match = signatures().match(message)
        if match is None:
            continue
        name, fields = match
        # Changes of state keep their order, so they are never collapsed.
        key = line if "state" in fields else (line.device, name, *fields.items())
        first = events.get(key)
        if first is None:
            events[key] = LogEvent(line.time, line.device, name, message, line.severity, fields)
        else:
            events[key] = msgspec.structs.replace(first, count=first.count + 1)
    return list(events.values())
