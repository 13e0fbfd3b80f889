"""What an OpenConfig leaf means, by the files in mappings/openconfig."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import msgspec

from grayline.collector.sources.base import Column
from grayline.collector.sources.gnmi.wire import Elements, local_name
from grayline.collector.sources.rules import Rule, as_rule, load_sections
from grayline.protocols.gnmi import parse_path

Subject = Literal["lldp", "bgp", "bfd", "component"]


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    # `[key=name]` calls that key's value `name`. The key called `port` is the component.
    under: str
    skip_ports: str = ""
    metrics: dict[str, str | Rule] = {}
    # Leaves that together describe one neighbour, session or component, and the part each plays.
    subject: Subject = "component"
    fields: dict[str, str] = {}


class MetricLeaf(NamedTuple):
    column: Column
    rule: Rule


class FactLeaf(NamedTuple):
    subject: Subject
    field: str
    # The path of the list entry that the leaf describes.
    entry: Elements
    port: str
    peer: str


class _Pattern(NamedTuple):
    section: _Section
    # The position of an element, the name of its key, and what the mapping calls the value.
    keys: tuple[tuple[int, str, str], ...]
    meaning: Rule | str
    rank: int


@cache
def _patterns() -> dict[tuple[str, ...], _Pattern]:
    patterns: dict[tuple[str, ...], _Pattern] = {}
    for section in load_sections("openconfig", _Section):
        meanings: dict[str, Rule | str] = {leaf: as_rule(entry) for leaf, entry in section.metrics.items()}
        for leaf, meaning in (meanings | section.fields).items():
            elements = parse_path(f"{section.under}/{leaf}").elem
            keys = tuple((at, key, name) for at, element in enumerate(elements) for key, name in element.key.items())
            patterns[tuple(element.name for element in elements)] = _Pattern(section, keys, meaning, len(patterns))
    return patterns


@cache
def _branches() -> frozenset[tuple[str, ...]]:
    return frozenset(names[:length] for names in _patterns() for length in range(len(names)))


def without_modules(elements: Elements) -> Elements:
    return tuple((local_name(name), keys) for name, keys in elements)


def is_branch(elements: Elements) -> bool:
    """Whether some mapped leaf lies below this path."""
    return tuple(name for name, _ in elements) in _branches()


@lru_cache(maxsize=1 << 16)
def meaning_of(elements: Elements) -> MetricLeaf | FactLeaf | None:
    pattern = _patterns().get(tuple(name for name, _ in elements))
    if pattern is None:
        return None
    names = {name: dict(elements[at][1]).get(key, "") for at, key, name in pattern.keys}
    port = names.get("port", "")
    if not all(names.values()) or (pattern.section.skip_ports and re.fullmatch(pattern.section.skip_ports, port)):
        return None
    if isinstance(pattern.meaning, str):
        entry = elements[: max((at + 1 for at, _, _ in pattern.keys), default=0)]
        return FactLeaf(pattern.section.subject, pattern.meaning, entry, port, names.get("peer", ""))
    # Some vendors call a queue `Ethernet0:3`.
    names["index"] = names.get("index", "").rpartition(":")[2]
    return MetricLeaf(pattern.meaning.column(port, names, pattern.rank), pattern.meaning)


def leaves_of(elements: Elements, value: object) -> Iterator[tuple[MetricLeaf | FactLeaf, object]]:
    """The mapped leaves of a value, which may be a JSON subtree."""
    if not isinstance(value, dict | list):
        if meaning := meaning_of(elements):
            yield meaning, value
    elif isinstance(value, list):
        for entry in value:
            if elements and isinstance(entry, dict):
                yield from leaves_of((*elements[:-1], (elements[-1][0], _keys(entry, elements))), entry)
            elif len(value) == 1:
                yield from leaves_of(elements, entry)
    else:
        branch = is_branch(elements)
        for member, child in value.items():
            name = local_name(member)
            below = (*elements, (name, ()))
            if elements and name == elements[-1][0] and not is_branch(below):
                # Some servers wrap a value in the name of its own node.
                yield from leaves_of(elements, child)
            elif branch:
                yield from leaves_of(below, child)


def _keys(entry: dict[str, object], elements: Elements) -> tuple[tuple[str, str], ...]:
    """In OpenConfig the only leaves directly inside a list entry are its keys."""
    keys = {local_name(name): str(value) for name, value in entry.items() if not isinstance(value, dict | list)}
    return tuple(sorted((dict(elements[-1][1]) | keys).items()))
