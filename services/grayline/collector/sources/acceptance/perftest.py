"""The output of ib_write_bw: one run, or several in a row."""

import hashlib
import re

from grayline.collector.sources.base import DecodeError
from grayline.collector.sources.readings import Readings, ToolDecoder
from grayline.collector.sources.text import as_text, lines_of

TITLE = r"RDMA_Write (?:Bidirectional |Post List )*BW Test"
_DEVICE = re.compile(r"\bDevice\s*: (\S+)")
_UNIT = re.compile(r"BW average\[(Gb|MB|MiB)/sec\]")
_ROW = re.compile(r"([0-9]{1,12})\s+\d+\s+[\d.]+\s+([0-9]{1,9}\.[0-9]{1,9})\s+[\d.]+")
# perftest's MB has always been 2**20 bytes.
_BITS = {"Gb": 1e9, "MB": 8 * 2**20, "MiB": 8 * 2**20}


class PerftestDecoder(ToolDecoder):
    expected = "a result of ib_write_bw"

    def read(self, payload: bytes, readings: Readings) -> None:
        _, *parts = re.split(f"({TITLE})", as_text(payload))
        unfinished = 0
        for title, text in zip(parts[::2], parts[1::2], strict=True):
            device, unit = _DEVICE.search(text), _UNIT.search(text)
            rows = [(int(row[1]), float(row[2])) for line in lines_of(text) if (row := _ROW.match(line))]
            if not (device and unit and rows):
                unfinished += 1
                continue
            size, rate = max(rows)
            bits = rate * _BITS[unit[1]] / (2 if "Bidirectional" in title else 1)
            # Named by its content, so that runs against several partners stand side by side.
            run = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
            readings.attribute(device[1], f"ib_write_bw:{run}", f"{size} {bits:.6g}")
        if unfinished:
            raise DecodeError(f"{unfinished} run(s) of ib_write_bw ended without a result")
