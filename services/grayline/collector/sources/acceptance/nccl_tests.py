"""The output of nccl-tests or rccl-tests. A result belongs to every host that took part."""

import hashlib
import re
from collections import defaultdict

from grayline.collector.sources.base import DecodeError, Sink
from grayline.collector.sources.hosts.nccl import NcclDecoder
from grayline.collector.sources.readings import FabricReadings
from grayline.collector.sources.text import as_text, lines_of
from grayline.model.names import device_name

_RANK = re.compile(r"#\s+Rank\s+\d+ .{0,40}?Pid\s+\d+ on\s+(\S+) device")
_END = re.compile(r"# Avg bus bandwidth")
# What mpirun and srun put before each line.
_LAUNCHER = re.compile(r"(?m)^(?:\[\d+,\d+\]<std(?:out|err)>:| *\d+: )")
_LOGGER = re.compile(r"([A-Za-z][\w.-]{0,100}):\d{1,8}:\d{1,8} \[")
# Size, count, type, operation and root; then time, algorithm and bus bandwidth.
_ROW = re.compile(r"([0-9]{1,15}) +\d+ +[a-z]\w* +(?:[a-z]+ +)?(?:-?\d+ +)?[\d.e+]+ +[\d.]+ +([0-9]{1,9}\.[0-9]+) ")
_OPERATION = re.compile(r"\b([a-z_]{1,30})_perf\b")
_NICS = re.compile(r"NCCL_IB_HCA(?: set (?:by environment )?to |=)[\"']?([\w^=:,]{1,150})")
_WRONG = re.compile(r"# Out of bounds values *: *([0-9]{1,15})")


def is_nccl_tests(data: bytes) -> bool:
    """A run that never finished is a job's log."""
    return b"# Avg bus bandwidth" in data and bool(_RANK.search(data.decode(errors="replace")))


def _runs(lines: list[str]) -> list[list[str]]:
    """Each ends with its average, or with the line after it that names the test."""
    runs: list[list[str]] = [[]]
    for line in lines:
        (runs[-2] if "test concluded" in line and runs[1:] else runs[-1]).append(line)
        if _END.match(line):
            runs.append([])
    return runs[:-1]


def _read_run(lines: list[str], fabric: FabricReadings) -> None:
    ranks = [device_name(found[1]) for line in lines if (found := _RANK.match(line))]
    rows = [(int(found[1]), float(found[2])) for line in lines if (found := _ROW.match(line))]
    if not (ranks and rows):
        return
    text = "\n".join(lines)
    size, gigabytes = max(rows)
    operation, nics, wrong = (pattern.search(text) for pattern in (_OPERATION, _NICS, _WRONG))
    result = {
        "operation": operation[1] if operation else "collective",
        "size": size,
        "ranks": len(ranks),
        "bus_bandwidth": f"{gigabytes * 8e9:.6g}",
        "wrong": wrong[1] if wrong else 0,
        "nics": nics[1] if nics else "",
    }
    # The same test on the same hosts is one result, so a later run replaces an earlier one.
    identity = repr([sorted(ranks), result["operation"], size, result["nics"]])
    name = f"nccl-tests:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:12]}"
    for host in dict.fromkeys(ranks):
        fabric[host].attribute("", "node_type", "host")
        for field, value in result.items():
            fabric[host].attribute(name, field, str(value))


class NcclTestsDecoder:
    def __init__(self, device: str) -> None:
        self._device = device

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        lines, fabric = lines_of(_LAUNCHER.sub("", as_text(payload))), FabricReadings()
        for run in _runs(lines):
            _read_run(run, fabric)
        if not fabric:
            raise DecodeError("nothing in it reads as a finished run of nccl-tests")
        fabric.send(sink)
        # It is a job's log too. Its settings are those of the test, not of the hosts.
        by_host = defaultdict(list)
        for line in lines:
            if "NCCL_" not in line:
                by_host[device_name(found[1]) if (found := _LOGGER.match(line)) else next(iter(fabric))].append(line)
        for host, own in by_host.items():
            NcclDecoder(host).decode("\n".join(own).encode(errors="replace"), time, sink.about(host))
