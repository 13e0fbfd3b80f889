"""A file that holds what one tool printed, as records."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grayline.collector.captures import job_logs
from grayline.collector.captures.dating import date_in, latest_by_content
from grayline.collector.captures.dumps import DUMP_SOURCES, origin_of
from grayline.collector.captures.files import blocks_of_lines, read_whole
from grayline.collector.captures.naming import component_in, device_in, typed_at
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
from grayline.collector.sources.hosts.kernel_log import KernelLine, header_of, kmsg_lines, parse_kernel_line
from grayline.collector.sources.logs.syslog import parse_line
from grayline.collector.sources.parsing.text import MAX_LINE_LENGTH, MAX_LINES, as_text, is_binary, tidied
from grayline.collector.sources.parsing.timestamps import lacks_year, month_in_doubt, read_stamp
from grayline.collector.sources.parsing.transcripts import is_framing
from grayline.model.clock import SECOND
from grayline.model.errors import InputError
from grayline.runtime.text import TextError, decode

# The device of a file that names none.
UNNAMED = "unnamed-device"

_SYSLOG_HEAD = 50
# So many lines at each end of a log tell how it writes its times.
_SAMPLE = 1000
# These name the devices that they speak of, whichever they were run on.
_OF_A_FABRIC = ("ibnetdiscover", "iblinkinfo", "ibdiagnet", "ufm", "inventory", "slurm", "kubernetes", "alerts", "otlp")
_GNMI_AS_JSON = ("gnmic", "openconfig", "sonic-db")


class SavedRecord(NamedTuple):
    """A record whose time is UNTIMED unless its line tells it."""

    record: Record
    # Seconds since boot, where the line gives those instead.
    uptime: float | None = None
    # A log line without its header.
    message: str = ""


class Held(NamedTuple):
    """What another file holds: a section of it, or a member of an archive."""

    data: bytes
    saved_at: int


def _as_typed(saved: bytes) -> bytes:
    """One that cannot be decoded stays as it is, and the inventory's reader then says why."""
    try:
        return tidied(decode(saved, "backslashreplace")).encode()
    except TextError:
        return saved


class SavedOutput(CaptureFile):
    def __init__(
        self, path: Path, report: Callable[[str], None], source: str | None = None, held: Held | None = None
    ) -> None:
        """`source` stays empty if none is given and the content fits none."""
        super().__init__(path, report)
        start = None if held else job_logs.start_if_long(path, source)
        self._is_streamed, source = start is not None, job_logs.SOURCE if start else source
        saved = held.data if held else start or read_whole(path, self.problem)
        needs_decoding = not (start or is_binary(saved))
        self.content = Content(as_text(saved).encode() if needs_decoding else saved)
        self.source = source or recognise(self.content) or ""
        if needs_decoding and self.source == "inventory":
            # A person saved it, perhaps as Windows-1252, and it must read here as it does in the collector.
            self.content = Content(_as_typed(saved))
        if source == "gnmi" and (found := recognise(self.content)) in _GNMI_AS_JSON:
            self.source = found
        date = date_in(self.content.head, self.source)
        self.saved_at = date or (held.saved_at if held else path.stat().st_mtime_ns // 1_000_000)
        # Whether `saved_at` is when it was written, as against when it was last copied.
        self.is_dated = date is not None
        self.device = typed_at(self.content) if self.source in _OF_A_FABRIC else device_in(self.content)
        # Whether the content names its device beyond doubt, and whether that overrules what its lines say.
        self.is_named, self.sole_device = bool(typed_at(self.content)), False
        self.is_named_by_path = False
        # The section or command that it is, and where that begins, in a file that holds several.
        self.name, self.first_line = "", 1
        self.lacks_year = False
        # Of a log, once it has been read: its devices, and the span of its own times.
        self.devices: set[str] = set()
        self.span: tuple[int, int] | None = None
        self.dump_origin = origin_of(path, self.source) if self.source in DUMP_SOURCES else None
        self._messages = timed_messages(self.source, self.content.data)
        self._failed, self._streamed_lines = False, 0

    def part(self, name: str, text: str, first_line: int, source: str | None = None) -> "SavedOutput":
        part = SavedOutput(self.path, self._report, source, Held(text.encode(), self.saved_at))
        part.name, part.first_line = name, first_line
        return part

    @property
    def is_stream(self) -> bool:
        return bool(self._messages)

    @property
    def line_count(self) -> int:
        return self._streamed_lines or self.content.data.strip().count(b"\n") + 1

    @property
    def is_snapshot(self) -> bool:
        """Whether it tells of one moment, unlike a log or a run of messages."""
        return not (self.source in LOG_SOURCES or self._messages)

    def entries(self, target: str = "") -> Iterator[SavedRecord]:
        """A snapshot whole, anything else in its parts. A `target` overrules what the content says."""
        fallback = target or self.device or UNNAMED
        component = component_in(self.path, self.source)
        if self._messages:
            yield from (
                SavedRecord(Record(each.time, self.source, fallback, each.payload, each.line))
                for each in self._messages
            )
            return
        if self.is_snapshot:
            self.devices.update([fallback] * (self.source not in _OF_A_FABRIC))
            payload = with_component(self.source, fallback, self.content.data, component)
            if whose := self.dump_origin:
                payload = replace(whose, hostless=whose.hostless and not (target or self.is_named)).before(payload)
            yield SavedRecord(Record(UNTIMED, self.source, fallback, payload, 0))
            return
        if self.source == job_logs.SOURCE:
            yield from self._job_entries(target, fallback)
            return
        if self.content.data.count(b"\n") > MAX_LINES:
            raise InputError(f"{self.path}: the log has more than {MAX_LINES} lines")
        lines = list(kmsg_lines(self.content.json)) or self.content.data.decode(errors="replace").split("\n")
        numbered = ((number, raw.strip()[:MAX_LINE_LENGTH]) for number, raw in enumerate(lines, self.first_line))
        read = [(number, line, origin) for number, line in numbered if line and (origin := self._origin(line))]
        near = self._latest_time([origin.stamp for _, _, origin in read[:_SAMPLE] + read[_SAMPLE:][-_SAMPLE:]])
        host = next((origin.host for _, _, origin in read if origin.host), "")
        target = target or (self.device if self.sole_device else "")
        for number, line, origin in read:
            # A line without a header goes on from the one before it.
            host = origin.host or host
            time, device = read_stamp(origin.stamp, near) or UNTIMED, target or host or fallback
            self.devices.add(device)
            if time:
                self.span = (min(self.span[0], time), max(self.span[1], time)) if self.span else (time, time)
            payload = with_component(self.source, device, line.encode(), component)
            yield SavedRecord(Record(time, self.source, device, payload, number), origin.uptime, origin.message)

    def _job_entries(self, target: str, fallback: str) -> Iterator[SavedRecord]:
        blocks = blocks_of_lines(self.path, self.problem) if self._is_streamed else [self.content.data]
        log = job_logs.JobLog(self.path, blocks, self.saved_at)
        yield from map(SavedRecord, log.records(target, fallback, UNNAMED))
        if log.span is None:
            yield SavedRecord(Record(UNTIMED, self.source, fallback, b"", 0), 0)
        end = log.span[1] + job_logs.RUNS_ON_FOR if log.span else UNTIMED
        yield SavedRecord(Record(end, self.source, fallback, b"", 0), job_logs.RUNS_ON_FOR / SECOND)
        self.span, self.devices, self._streamed_lines = log.span, log.hosts, log.lines * self._is_streamed
        self.notes += log.notes

    def _latest_time(self, stamps: list[str]) -> int:
        """What a line without a year is not after."""
        self.lacks_year = any(map(lacks_year, stamps))
        if month := next(filter(None, map(month_in_doubt, stamps)), ""):
            self.notes.append(f"`{month}` is two different months in two languages. The more recent was taken.")
        if self.is_dated or not self.lacks_year:
            return self.saved_at
        latest = latest_by_content(self.content.head, stamps, self.saved_at)
        if latest is None:
            self.notes.append("Its lines give no year. It was taken from when the file was last changed.")
        return latest or self.saved_at

    def _origin(self, line: str) -> KernelLine | None:
        """None for a line that is no message."""
        parsed = None if is_framing(line) else parse_kernel_line(line)
        if parsed and self.source == "syslog" and not parsed.stamp:
            return parsed._replace(stamp=header_of(line, parse_line(line.encode()).message) or line[:_SYSLOG_HEAD])
        return parsed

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
        where = f"{self.path}, {self.name}" if self.name else self.path
        return InputError(f"{where}: read as {self.source}: {self.first_problem or 'the file is empty'}")
