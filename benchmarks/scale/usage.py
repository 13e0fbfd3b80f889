"""What processes have used, as Linux accounts for it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

GIB = 1 << 30


def cpu_seconds(pid: int) -> float:
    """User and system time, with that of its children, living or ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with suppress(FileNotFoundError, ProcessLookupError):
            seconds += cpu_seconds(int(child))
    return seconds


def memory(pid: int) -> tuple[int, int]:
    """Resident bytes now, and at their highest."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    now, peak = (int(status[name].split()[0]) << 10 for name in ("VmRSS", "VmHWM"))
    return now, peak


class Stopwatch:
    """The CPU that each named process uses from now on."""

    def __init__(self, pids: Mapping[str, int]) -> None:
        self._pids = pids
        self._start = {name: cpu_seconds(pid) for name, pid in pids.items()}

    def read(self) -> dict[str, float]:
        return {name: cpu_seconds(pid) - self._start[name] for name, pid in self._pids.items()}
