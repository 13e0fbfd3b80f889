"""Notifications in the database paths of community SONiC, by the files in mappings/sonic."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import msgspec

from grayline.collector.sources.base import UNTIMED, Column, DecodeError, Fact, Shape, Sink
from grayline.collector.sources.gnmi import wire
from grayline.collector.sources.rules import Rule, as_rule, load_sections
from grayline.collector.sources.spelling import neighbour, session_port
from grayline.model.facts import Alias, Attribute, Session

Rows = dict[str, dict[str, Any]]

_DATABASES = frozenset({"APPL_DB", "CONFIG_DB", "COUNTERS_DB", "STATE_DB"})
_SESSIONS = "STATE_DB/NEIGH_STATE_TABLE"
_NEIGHBOURS = "APPL_DB/LLDP_ENTRY_TABLE"
_LLDP_FIELDS = ("lldp_rem_sys_name", "lldp_rem_port_id", "lldp_rem_port_desc")


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    tables: list[str]
    # A regex for the row's key. Its group `port` is the component.
    row: str
    # Regexes for field names.
    metrics: dict[str, str | Rule] = {}
    aliases: list[str] = []
    # Attribute names, and the fields that hold them.
    attributes: dict[str, str] = {}


class _Plan(NamedTuple):
    shape: Shape
    # The position of each column among all the values of all rows, and its rule.
    cells: tuple[tuple[int, Rule], ...]
    # Set when no column holds words.
    numeric: bool


@cache
def _sections(table: str) -> list[tuple[int, _Section]]:
    return [(number, section) for number, section in enumerate(_all_sections()) if table in section.tables]


@cache
def _all_sections() -> list[_Section]:
    return list(load_sections("sonic", _Section))


@lru_cache(maxsize=1 << 16)
def database_path(prefix: bytes, path: bytes) -> tuple[str, tuple[str, ...]] | None:
    """`DATABASE/TABLE` and the names below it, or None for a path that is not in a SONiC database."""
    (target, origin, above), (path_target, path_origin, below) = wire.read_path(prefix), wire.read_path(path)
    names = [name for name, _ in above + below]
    if "sonic-db" in (origin, path_origin):
        names[1:2] = []  # the namespace
    else:
        names.insert(0, (target or path_target).partition("/")[0])
    return ("/".join(names[:2]), tuple(names[2:])) if names and names[0] in _DATABASES else None


@lru_cache(maxsize=1 << 12)
def _field_rules(table: str, field: str) -> list[tuple[_Section, Rule, dict[str, str], int]]:
    """Each with the groups of its regex, and its rank."""
    return [
        (section, as_rule(entry), match.groupdict(), number * 1000 + place)
        for number, section in _sections(table)
        for place, (pattern, entry) in enumerate(section.metrics.items())
        if (match := re.fullmatch(pattern, field))
    ]


@lru_cache(maxsize=1 << 10)
def _plan(table: str, keys: tuple[str, ...], fields: tuple[tuple[str, ...], ...]) -> _Plan:
    columns: list[Column] = []
    cells = []
    flat = ((key, field) for key, row in zip(keys, fields, strict=True) for field in row)
    for position, (key, field) in enumerate(flat):
        for section, rule, names, rank in _field_rules(table, field):
            if row := re.fullmatch(section.row, key):
                columns.append(rule.column(row["port"], names | row.groupdict(), rank))
                cells.append((position, rule))
    return _Plan(Shape(columns), tuple(cells), not any(rule.words for _, rule in cells))


def _rows(names: tuple[str, ...], value: object) -> Rows:
    """A table, one row or one field, as rows by key."""
    if isinstance(value, dict):
        if value and all(type(row) is dict for row in value.values()):
            return value
        if names and not names[0].endswith("*"):
            return {names[0]: value}
        return {key: row for key, row in value.items() if isinstance(row, dict)}
    if len(names) < 2:
        raise DecodeError("a SONiC table is not a JSON object")
    return {names[0]: {names[-1]: value}}


class SonicReader:
    def __init__(self, device: str) -> None:
        self._device = device
        self._peers: dict[str, None] = {}
        # A change may bring only some fields of a row.
        self._neighbours: Rows = {}

    def update(self, prefix: bytes, paths: Sequence[bytes], values: Sequence[bytes], stamp: int, sink: Sink) -> None:
        for path, value in zip(paths, values, strict=True):
            if found := database_path(prefix, path):
                table, names = found
                if table in (_SESSIONS, _NEIGHBOURS) or _sections(table):
                    self._read(table, _rows(names, wire.read_value(value)), stamp, sink)

    def delete(self, prefix: bytes, path: bytes, sink: Sink) -> None:
        table, names = database_path(prefix, path) or ("", ())
        if table == _SESSIONS and names[1:] in ((), ("state",)):
            self._read(table, {peer: {} for peer in names[:1] or self._peers}, 0, sink)

    def _read(self, table: str, rows: Rows, stamp: int, sink: Sink) -> None:
        if table == _SESSIONS:
            sink.facts(self._sessions(rows))
        elif table == _NEIGHBOURS:
            sink.facts(self._cables(rows))
        else:
            sink.facts(self._properties(table, rows))
            plan = _plan(table, tuple(rows), tuple(map(tuple, rows.values())))
            if plan.cells:
                sink.samples(
                    plan.shape, _numbers(plan, [value for row in rows.values() for value in row.values()]), stamp
                )

    def _sessions(self, rows: Rows) -> Iterator[Fact]:
        for key, row in rows.items():
            # An empty row is one that was removed.
            if not row or "state" in row:
                self._peers[key] = None
                peer = key.rpartition("|")[2]
                up = str(row.get("state")).lower() == "established"
                yield Session(UNTIMED, self._device, "bgp", peer, up, session_port(peer))

    def _cables(self, rows: Rows) -> Iterator[Fact]:
        for port, row in rows.items():
            known = self._neighbours[port] = self._neighbours.get(port, {}) | row if row else {}
            if seen := neighbour(self._device, port, *(str(known.get(field) or "") for field in _LLDP_FIELDS)):
                yield seen

    def _properties(self, table: str, rows: Rows) -> Iterator[Fact]:
        for _, section in _sections(table):
            if not (section.aliases or section.attributes):
                continue
            for key, row in rows.items():
                if match := re.fullmatch(section.row, key):
                    port = match["port"]
                    for field in section.aliases:
                        if row.get(field) and row[field] != port:
                            yield Alias(UNTIMED, self._device, port, str(row[field]))
                    for name, field in section.attributes.items():
                        if row.get(field):
                            yield Attribute(UNTIMED, self._device, port, name, str(row[field]))


def _numbers(plan: _Plan, values: list[Any]) -> list[float]:
    if plan.numeric:
        try:
            return [float(values[position]) for position, _ in plan.cells]
        except (TypeError, ValueError, OverflowError):
            pass  # such as `N/A`, which costs only its own cell below
    return [rule.read(values[position]) for position, rule in plan.cells]
