"""ibnetdiscover: its topology file, and its list of ports (`-p`)."""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from grayline.collector.sources.base import DecodeError, Sink
from grayline.collector.sources.infiniband.naming import (
    AGGREGATION_NODE,
    IbPort,
    add_link,
    guid_name,
    link_rate,
    places_of,
)
from grayline.collector.sources.parsing.text import as_text, lines_of
from grayline.collector.sources.readings import FabricReadings, report_bad
from grayline.model.names import Place

_ID = r'"[SHR]-(?P<guid>[0-9a-fA-F]{1,16})"'
_NODE = re.compile(rf'(?:Switch|Ca|Hca|Rt)\s+\d+\s+{_ID}(?:\s*#\s*"(?P<description>[^"]*)")?')
_CABLE = re.compile(
    rf'\[(?P<port>\d{{1,4}})\][^"]{{0,80}}{_ID}\[(?P<peer>\d{{1,4}})\][^"]*(?:"(?P<description>[^"]*)"(?P<rest>.*))?'
)
_END = r"(?:CA|SW|RT)\s+\d+\s+(\d{1,4})\s+0x([0-9a-fA-F]{1,16})"
_LISTED = re.compile(rf"{_END}\s+(\S+(?:\s+[\w?]+)?)\s+(?:-\s+{_END}\s+\(\s*'(.{{0,200}}?)' - )?'(.*)'")
_SWITCH_LID = re.compile(r" port 0 lid ([1-9]\d{0,4})")
_WIDTH = re.compile(r"\b(\d{1,2}x) ?[A-Z]")


class DiscoveredLink(msgspec.Struct, gc=False):
    near: IbPort
    # None for a port with nothing on it.
    far: IbPort | None
    rate: float | None
    # Such as `4x`.
    width: str
    # Whether the near end is a host's adapter.
    adapter: bool


@lru_cache(maxsize=1 << 12)
def _rate_and_width(text: str) -> tuple[float | None, str]:
    return link_rate(text), found[1] if (found := _WIDTH.search(text)) else ""


def _cables(lines: list[str], bad: list[str], lids: dict[str, str]) -> Iterator[DiscoveredLink]:
    node, adapter = None, False
    for line in lines:
        if node and (found := _CABLE.match(line)):
            port, guid, far_port, description, rest = found.groups("")
            speed, width = _rate_and_width(rest)
            near = IbPort(node[0], node[1], port)
            yield DiscoveredLink(near, IbPort(description, guid_name(guid), far_port), speed, width, adapter)
        elif found := _LISTED.match(line):
            port, guid, rate, far_port, far_guid, first, last = found.groups()
            far = IbPort(last, guid_name(far_guid), far_port) if far_guid else None
            near, rate = IbPort(first if far else last, guid_name(guid), port), " ".join(rate.split())
            yield DiscoveredLink(near, far, *_rate_and_width(rate), line.startswith("CA"))
        elif found := _NODE.match(line):
            node, adapter = (found["description"] or "", guid_name(found["guid"])), line.startswith(("Ca", "Hca"))
            if not adapter and (lid := _SWITCH_LID.search(line, found.end())):
                lids[node[1]] = lid[1]
        elif line.startswith(("[", "CA ", "SW ")):
            bad.append(line)
        elif not line.startswith("#"):
            # The ports that follow a damaged node line must not be given to the node before it.
            node = None


def _add_cable(fabric: FabricReadings, near: Place, far: Place, rate: float | None) -> None:
    for end in (near, far):
        readings, port = fabric[end.device], end.component or ""
        readings.add(port, "rdma_up", 1.0)
        readings.add(port, "rdma_speed", rate)
    add_link(fabric, near, far)


def send_cables(cables: list[DiscoveredLink], sink: Sink) -> dict[IbPort, Place]:
    """Returns what each end was called."""
    places = places_of(end for cable in cables for end in (cable.near, cable.far) if end)
    fabric, told = FabricReadings(), set[tuple[IbPort, IbPort, float | None]]()
    for near, far, rate, width, adapter in map(msgspec.structs.astuple, cables):
        # These are a switch's own reduction engines, not hosts.
        if AGGREGATION_NODE in near.description or (far and AGGREGATION_NODE in far.description):
            if far and AGGREGATION_NODE not in near.description:
                fabric[places[near].device].attribute("", "aggregation_node", "yes")
            continue
        own = places[near]
        if far is None:
            fabric[own.device].add(own.component or "", "rdma_up", False)
        else:
            # Each cable is listed from both of its ends.
            if (far, near, rate) not in told:
                told.add((near, far, rate))
                _add_cable(fabric, own, places[far], rate)
            fabric[own.device].attribute(own.component or "", "width", width)
        if adapter:
            fabric[own.device].attribute("", "node_type", "host")
    fabric.send(sink)
    return places


class IbnetdiscoverDecoder:
    def __init__(self, device: str) -> None:
        pass

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        bad: list[str] = []
        lids: dict[str, str] = {}
        cables = list(_cables(lines_of(as_text(payload)), bad, lids))
        switches = FabricReadings()
        for end, place in send_cables(cables, sink).items():
            if lid := lids.pop(end.guid, None):
                switches[place.device].attribute("", "lid", lid)
        switches.send(sink)
        report_bad("line", bad, partial=bool(cables))
        if not cables:
            raise DecodeError("nothing in it reads as the output of ibnetdiscover")
