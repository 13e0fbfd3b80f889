"""A file that holds what one tool printed, as records."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from grayline.collector.captures.files import read_whole
from grayline.collector.captures.naming import component_in, device_in
from grayline.collector.captures.records import (
    ONE_A_LINE,
    CaptureFile,
    Record,
    has_capture_keys,
    printable,
    with_component,
)
from grayline.collector.captures.streams import timed_messages
from grayline.collector.recognition import LOG_SOURCES, Content, recognise
from grayline.collector.sources.base import UNTIMED, DecodeError, parse_json
from grayline.collector.sources.hosts.kernel_log import header_of, kmsg_lines, parse_kernel_line
from grayline.collector.sources.stamps import read_stamp
from grayline.collector.sources.syslog import parse_line
from grayline.collector.sources.text import MAX_LINE_LENGTH, MAX_LINES
from grayline.model.errors import InputError

# The device of a file that names none.
UNNAMED = "unnamed-device"

_NCCL_HOST = re.compile(r"(?<![^\s\]:])([A-Za-z][\w.-]{0,100}):\d{1,8}:\d{1,8} \[")
_SYSLOG_HEAD = 50
_GNMI_AS_JSON = ("gnmic", "openconfig", "sonic-db")


class Entry(NamedTuple):
    """A record whose time is UNTIMED unless its line tells it."""

    record: Record
    # Seconds since boot, where the line gives those instead.
    uptime: float | None = None


class SavedOutput(CaptureFile):
    def __init__(self, path: Path, report: Callable[[str], None], source: str | None = None) -> None:
        """`source` stays empty if none is given and the content fits none."""
        super().__init__(path, report)
        self.content = Content(read_whole(path, self.problem))
        self.source = source or recognise(self.content) or ""
        if source == "gnmi" and (found := recognise(self.content)) in _GNMI_AS_JSON:
            self.source = found
        self.saved_at = path.stat().st_mtime_ns // 1_000_000
        self.device = device_in(self.content)
        self._messages = timed_messages(self.source, self.content.data)
        self._failed = False

    @property
    def is_snapshot(self) -> bool:
        """Whether it tells of one moment, unlike a log or a run of messages."""
        return not (self.source in LOG_SOURCES or self._messages)

    def entries(self, target: str = "") -> Iterator[Entry]:
        """A snapshot whole, anything else in its parts. A `target` overrules what the content says."""
        fallback = target or self.device or UNNAMED
        component = component_in(self.path, self.source)
        if self._messages:
            yield from (
                Entry(Record(each.time, self.source, fallback, each.payload, each.line)) for each in self._messages
            )
            return
        if self.is_snapshot:
            payload = with_component(self.source, fallback, self.content.data, component)
            yield Entry(Record(UNTIMED, self.source, fallback, payload, 0))
            return
        if self.content.data.count(b"\n") > MAX_LINES:
            raise InputError(f"{self.path}: the log has more than {MAX_LINES} lines")
        lines = list(kmsg_lines(self.content.json)) or self.content.data.decode(errors="replace").split("\n")
        for number, raw in enumerate(lines, 1):
            line = raw.strip()[-MAX_LINE_LENGTH:] if self.source == "nccl" else raw.strip()[:MAX_LINE_LENGTH]
            if line and (origin := self._origin(line)):
                host, stamp, uptime = origin
                time, device = read_stamp(stamp, self.saved_at) or UNTIMED, target or host or fallback
                payload = with_component(self.source, device, line.encode(), component)
                yield Entry(Record(time, self.source, device, payload, number), uptime)

    def _origin(self, line: str) -> tuple[str, str, float | None] | None:
        """The host, the text that holds the time, and the uptime; None for a line that is no message."""
        if self.source == "nccl":
            host = _NCCL_HOST.search(line)
            return host[1] if host else "", line[:_SYSLOG_HEAD], None
        parsed = parse_kernel_line(line)
        if parsed is None:
            return None
        if self.source == "syslog" and not parsed.stamp:
            return parsed.host, header_of(line, parse_line(line.encode()).message) or line[:_SYSLOG_HEAD], parsed.uptime
        return parsed.host, parsed.stamp, parsed.uptime

    def failed(self, record: Record, cause: object) -> None:
        # A snapshot is played many times, and would fail alike each time.
        if record.line or (self.used and not self._failed):
            self.problem(record.line, str(cause))
        else:
            self.first_problem = self.first_problem or printable(str(cause))
        self._failed = True

    def finish(self) -> None:
        if not (self.is_snapshot and self.used):
            super().finish()

    def unusable(self) -> InputError:
        if not self.source:
            cause = "its format is not one that grayline knows" if self.content.data.strip() else "the file is empty"
            if has_capture_keys(self.content.head.encode()):
                cause = ONE_A_LINE
            elif self.content.head.lstrip().startswith("{"):
                try:
                    parse_json(self.content.data)
                except DecodeError as error:
                    cause = str(error)
            return InputError(f"{self.path}: {self.first_problem or cause}")
        return InputError(f"{self.path}: read as {self.source}: {self.first_problem or 'the file is empty'}")
