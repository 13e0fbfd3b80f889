"""Follows the kernel's log and job logs. What they held when the agent started is history, and is not sent."""

import glob
import os
import re
import stat
from contextlib import suppress
from itertools import islice
from pathlib import Path

from grayline.collector.sources.hosts.nccl import is_relevant
from grayline.collector.sources.text import MAX_LINE_LENGTH, headed

MAX_BYTES_PER_READ = 1 << 20
MAX_JOB_LOGS = 10_000
# /dev/kmsg hands out one record a read, and refuses a buffer that is too small for it.
_RECORD_BYTES = 8192
_JOB_ID = re.compile(r"slurm-(\d+)\.")


class KernelLog:
    def __init__(self, path: Path) -> None:
        """Raises OSError."""
        self._file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._unfinished = b""
        with suppress(OSError):
            os.lseek(self._file, 0, os.SEEK_END)

    def close(self) -> None:
        os.close(self._file)

    def read(self) -> bytes:
        data = bytearray(self._unfinished)
        with suppress(BlockingIOError):
            while len(data) < MAX_BYTES_PER_READ:
                # The ring buffer overtook us; the next read gives the oldest record that is left.
                with suppress(BrokenPipeError):
                    if not (record := os.read(self._file, _RECORD_BYTES)):
                        break
                    data += record
        whole, _, rest = bytes(data).rpartition(b"\n")
        self._unfinished = rest[:_RECORD_BYTES]
        return whole


class JobLogs:
    def __init__(self, patterns: list[str]) -> None:
        self._patterns = patterns
        # By device and inode, so that a renamed log is not read again.
        self._offsets = {identity: size for identity, (_, size) in self._files().items()}

    def _files(self) -> dict[tuple[int, int], tuple[str, int]]:
        files = {}
        paths = (path for pattern in self._patterns for path in glob.iglob(pattern))  # noqa: PTH207
        for path in islice(paths, MAX_JOB_LOGS):
            with suppress(OSError):
                status = os.lstat(path)
                # Users write these folders, and a link could point the agent at any file.
                if stat.S_ISREG(status.st_mode):
                    files[status.st_dev, status.st_ino] = path, status.st_size
        return files

    def read(self) -> list[bytes]:
        """For each log that grew, its new lines about NCCL, crashes and timings."""
        payloads = []
        for identity, (path, size) in self._files().items():
            offset = self._offsets.get(identity, 0)
            if size == offset:
                continue
            # A truncated log starts again; of a flood, the end is what tells.
            offset = max(offset if offset < size else 0, size - MAX_BYTES_PER_READ)
            with suppress(OSError):
                data = _read_at(path, offset)
                whole = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                self._offsets[identity] = offset + whole
                lines = (line[-MAX_LINE_LENGTH:] for line in data[:whole].splitlines())
                if kept := b"\n".join(line for line in lines if is_relevant(line.decode(errors="replace"))):
                    job = _JOB_ID.match(Path(path).name)
                    payloads.append(headed(job[1], kept) if job else kept)
        if len(self._offsets) > 2 * MAX_JOB_LOGS:
            self._offsets = {identity: self._offsets.get(identity, 0) for identity in self._files()}
        return payloads


def _read_at(path: str, offset: int) -> bytes:
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return os.pread(file, MAX_BYTES_PER_READ, offset)
    finally:
        os.close(file)
