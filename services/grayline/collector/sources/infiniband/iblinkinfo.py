"""iblinkinfo, by node or with `-l`."""

import re
from collections.abc import Iterator

from grayline.collector.sources.base import DecodeError, Sink
from grayline.collector.sources.infiniband.naming import AGGREGATION_NODE, IbPort, guid_name, lane_rate, port_of
from grayline.collector.sources.infiniband.topology import DiscoveredLink, send_cables
from grayline.collector.sources.logs.tool_lines import Statements, ToolFinding
from grayline.collector.sources.parsing.text import as_text, lines_of
from grayline.collector.sources.readings import report_bad
from grayline.model.telemetry.conditions import LinkCondition

MARK = r".{0,200}\d\[[ \d]{1,2}\] ==\("
_GUID = r"0x(?P<guid>[0-9a-f]{16})"
_NODE = re.compile(rf"(?:Switch:? {_GUID}|CA:|Router:) (?P<description>.*):")
_PORT = re.compile(
    rf'(?:{_GUID} +)?(?:"(?P<description>[^"]*)" +)?(?P<lid>\d{{1,5}}) +(?P<port>\d{{1,4}})\[[ \d]*\] ==\('
    r"(?: *(?P<width>\d{1,2})X +(?P<speed>\d{1,3}(?:\.\d{1,9})?) Gbps)?.{0,120}?==> *(?P<rest>.*)"
)
_FAR = re.compile(
    rf'(?:{_GUID} +)?(?P<lid>\d{{1,5}}) +(?P<port>\d{{1,4}})\[[ \d]*\] "(?P<description>.*)" \((?P<note>.*)\)'
)


def _ports(lines: list[str], bad: list[str]) -> Iterator[tuple[re.Match[str], IbPort, bool]]:
    """Each row, its own end, and whether that is an adapter."""
    node = None
    for line in lines:
        if row := _PORT.fullmatch(line):
            if row["description"] is not None:
                end = IbPort(row["description"].strip(), guid_name(row["guid"] or ""), row["port"])
                yield row, end, not (port_of(end.description, end.guid, end.port).component or "").isdecimal()
            elif node:
                guid = guid_name(row["guid"] or node["guid"] or "")
                yield row, IbPort(node["description"].strip(), guid, row["port"]), not node["guid"]
            else:
                bad.append(line)
        elif "==(" in line:
            bad.append(line)
        else:
            node = _NODE.fullmatch(line)


class IblinkinfoDecoder:
    def __init__(self, device: str) -> None:
        self._statements = Statements("iblinkinfo")

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        bad: list[str] = []
        ports = list(_ports(lines_of(as_text(payload)), bad))
        # A row gives its far end's LID, and the GUID stands only with that node's own rows.
        guids = {(row["lid"], near.description): near.guid for row, near, _ in ports}
        cables, slow = [], []
        for row, near, adapter in ports:
            if peer := _FAR.fullmatch(row["rest"]):
                name = peer["description"].strip()
                guid = guid_name(peer["guid"]) if peer["guid"] else guids.get((peer["lid"], name), f"lid-{peer['lid']}")
                far = IbPort(name, guid, peer["port"])
                rate = int(row["width"]) * lane_rate(float(row["speed"])) if row["width"] else None
                cables.append(DiscoveredLink(near, far, rate, f"{row['width']}x" if row["width"] else "", adapter))
                if "Could be" in peer["note"] and AGGREGATION_NODE not in name + near.description:
                    slow.append((near, f"it is {row['width']}X at {row['speed']} Gbps. {peer['note'].strip()}"))
            else:
                cables.append(DiscoveredLink(near, None, None, "", adapter))
        places = send_cables(cables, sink)
        shown = ((places[end], detail) for end, detail in slow)
        self._statements.send(
            (ToolFinding(place.device, place.component or "", LinkCondition.SLOW, detail) for place, detail in shown),
            time,
            sink,
        )
        report_bad("line", bad, partial=bool(cables))
        if not cables:
            raise DecodeError("nothing in it reads as the output of iblinkinfo")
