"""ibnetdiscover: its topology file, and its list of ports (`-p`)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from grayline.collector.sources.base import DecodeError, Sink
from grayline.collector.sources.infiniband.naming import AGGREGATION_NODE, add_link, guid_name, link_rate, port_of
from grayline.collector.sources.readings import FabricReadings, report_bad
from grayline.collector.sources.text import as_text, lines_of
from grayline.model.names import Place

_ID = r'"[SHR]-(?P<guid>[0-9a-fA-F]{1,16})"'
_NODE = re.compile(rf'(?:Switch|Ca|Hca|Rt)\s+\d+\s+{_ID}(?:\s*#\s*"(?P<description>[^"]*)")?')
_CABLE = re.compile(
    rf'\[(?P<port>\d{{1,4}})\][^"]{{0,80}}{_ID}\[(?P<peer>\d{{1,4}})\][^"]*(?:"(?P<description>[^"]*)"(?P<rest>.*))?'
)
_END = r"(?:CA|SW|RT)\s+\d+\s+(\d{1,4})\s+0x([0-9a-fA-F]{1,16})"
_LISTED = re.compile(rf"{_END}\s+(\S+(?:\s+[\w?]+)?)\s+(?:-\s+{_END}\s+\(\s*'(.{{0,200}}?)' - )?'(.*)'")
_WIDTH = re.compile(r"\b(\d{1,2}x) ?[A-Z]")


class _End(NamedTuple):
    description: str
    guid: str
    port: str


class _Cable(NamedTuple):
    near: _End
    # None for a port with nothing on it.
    far: _End | None
    rate: float | None
    # Such as `4x`.
    width: str
    # Whether the near end is a host's adapter.
    adapter: bool


def _width(text: str) -> str:
    return found[1] if (found := _WIDTH.search(text)) else ""


def _cables(lines: list[str], bad: list[str]) -> Iterator[_Cable]:
    node, adapter = None, False
    for line in lines:
        if found := _LISTED.match(line):
            port, guid, rate, far_port, far_guid, first, last = found.groups()
            far = _End(last, guid_name(far_guid), far_port) if far_guid else None
            near, rate = _End(first if far else last, guid_name(guid), port), " ".join(rate.split())
            yield _Cable(near, far, link_rate(rate), _width(rate), line.startswith("CA"))
        elif found := _NODE.match(line):
            node, adapter = (found["description"] or "", guid_name(found["guid"])), line.startswith(("Ca", "Hca"))
        elif node and (found := _CABLE.match(line)):
            far = _End(found["description"] or "", guid_name(found["guid"]), found["peer"])
            rest = found["rest"] or ""
            yield _Cable(_End(*node, found["port"]), far, link_rate(rest), _width(rest), adapter)
        elif line.startswith(("[", "CA ", "SW ")):
            bad.append(line)
        elif not line.startswith("#"):
            # The ports that follow a damaged node line must not be given to the node before it.
            node = None


def _places(ends: set[_End]) -> dict[_End, Place]:
    """Nodes that share a description, as freshly installed hosts do, go by their GUIDs."""
    guids = defaultdict(set)
    for end in ends:
        guids[end.description].add(end.guid)
    return {end: port_of(end.description if len(guids[end.description]) == 1 else "", *end[1:]) for end in ends}


class IbnetdiscoverDecoder:
    def __init__(self, device: str) -> None:
        pass

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        bad: list[str] = []
        cables = list(_cables(lines_of(as_text(payload)), bad))
        places = _places({end for cable in cables for end in cable[:2] if isinstance(end, _End)})
        fabric = FabricReadings()
        for near, far, rate, width, adapter in cables:
            ends = [near, far] if far else [near]
            # These are a switch's own reduction engines, not hosts.
            if any(AGGREGATION_NODE in end.description for end in ends):
                continue
            for place in map(places.__getitem__, ends):
                fabric[place.device].add(place.component or "", "rdma_up", far is not None)
                fabric[place.device].add(place.component or "", "rdma_speed", rate if far else None)
            if far:
                add_link(fabric, places[near], places[far])
                fabric[places[near].device].attribute(places[near].component or "", "width", width)
            if adapter:
                fabric[places[near].device].attribute("", "node_type", "host")
        fabric.send(sink)
        report_bad("line", bad, partial=bool(cables))
        if not cables:
            raise DecodeError("nothing in it reads as the output of ibnetdiscover")
