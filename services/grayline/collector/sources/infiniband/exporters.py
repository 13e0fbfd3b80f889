"""The series of the two infiniband_exporter projects, each of which reports a whole fabric on one page."""

import re
from collections.abc import Iterable

from grayline.collector.sources.base import Sink
from grayline.collector.sources.infiniband.naming import AGGREGATION_NODE, add_counter, add_link, port_of
from grayline.collector.sources.prometheus.series import labels_of
from grayline.collector.sources.readings import FabricReadings
from grayline.collector.sources.rules import number

PREFIX = b"infiniband_"

_PER_NODE = re.compile(r"infiniband_(?:switch|hca)_(.+)")


def read_exporter(samples: Iterable[tuple[bytes, bytes]], sink: Sink) -> None:
    """From the series that start with PREFIX, and their values."""
    parsed = []
    for series, value in samples:
        name, _, rest = series.decode(errors="replace").partition("{")
        parsed.append((name.strip(), labels_of(rest), value))
    # Counters may name a node by its GUID alone.
    names = {
        labels["guid"]: labels[kind]
        for _, labels, _ in parsed
        for kind in ("switch", "hca")
        if "guid" in labels and kind in labels
    }
    fabric = FabricReadings()
    for name, labels, value in parsed:
        if (found := _PER_NODE.fullmatch(name)) and "guid" in labels:
            near = names.get(labels["guid"], ""), labels["guid"], labels.get("port", "")
            far = labels.get("uplink", ""), labels.get("uplink_guid", ""), labels.get("uplink_port", "")
            _read(fabric, near, far, found[1], value)
        elif "local_guid" in labels:
            near = labels.get("local_name", ""), labels["local_guid"], labels.get("local_port", "")
            far = labels.get("remote_name", ""), labels.get("remote_guid", ""), labels.get("remote_port", "")
            _read(fabric, near, far, name, value)
    fabric.send(sink)


def _read(fabric: FabricReadings, near: tuple[str, str, str], far: tuple[str, str, str], name: str, raw: bytes) -> None:
    if not near[2] or AGGREGATION_NODE in near[0] + far[0]:
        return
    place = port_of(*near)
    add_counter(fabric[place.device], place.component or "", name, number(raw))
    if far[1] and far[2] and name.endswith(("uplink_info", "linkdownedcounter_total")):
        add_link(fabric, place, port_of(*far))
