"""The inventory as a table: a cable schedule, a list of devices, or one after the other."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from grayline.collector.sources.inventory.headers import OF_CABLE, Ends, ends_of
from grayline.collector.sources.inventory.plan import End, IntendedFabric, PlannedItem
from grayline.runtime.text import TextError

_DELIMITERS = ",;\t|"
# How far down the header may stand.
_HEAD_ROWS = 30
# A quoted cell that swallows this many lines, or the mark put after the last one, was never closed.
_CELL_LINES = 20
_END = "\x1a"
_HEAD_CHARACTERS = 1 << 15
_EMPTY = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "null", "none", "nan", "tbd", "spare", "unused"}
)
# What a spreadsheet makes of the port 1/1 or 1/1/1.
_DATE = re.compile(r"\d{1,2}-[A-Za-z]{3}(-\d{2,4})?|[A-Za-z]{3}-\d{2}|\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.](19|20)\d\d")
_NO_HEADER = (
    "no header row was found; a cable schedule needs headings such as `A device, A port, B device, B port`, "
    "and a list of devices `Device, Role`"
)


def is_schedule(text: str) -> bool:
    try:
        return _delimiter(text) is not None
    except TextError:
        return True


def read_schedule(text: str, plan: IntendedFabric) -> None:
    delimiter = _delimiter(text)
    if delimiter is None:
        raise TextError(1, _NO_HEADER)
    columns, headings = None, list[str]()
    for line, row in _rows(text, delimiter):
        if not any(row) or (columns and row[0].startswith("#") and not row[0][1:].isdecimal()):
            continue
        if header := _header(row, line, columns is None):
            columns, headings = header, row
        elif columns is None or row == headings or _is_remark(row, columns):
            continue
        elif any(row[len(headings) :]):
            plan.refuse(
                line,
                f"more cells than the {len(headings)} headings; put quotes around a cell with {delimiter!r}",
            )
        else:
            _read_row(
                line, ["" if cell.lower() in _EMPTY else cell for cell in row] + [""] * len(headings), columns, plan
            )
    if not plan.facts and not plan.errors:
        raise TextError(1, "there is a header but no cable or device under it")


def _delimiter(text: str) -> str | None:
    """The one under which some early row is a header."""
    head = text[:_HEAD_CHARACTERS]
    if re.search(r"(?im)^[^\w\n]*(devices|links|defaults|roles|racks|networks)[^\w\n]{0,8}:[ \t]*($|[{\[#])", head):
        return None
    for delimiter in _DELIMITERS:
        rows = []
        with suppress(TextError):
            for each in islice((each for each in _rows(head, delimiter) if any(each[1])), _HEAD_ROWS):
                rows.append(each)
        if any(_header(row, line, first=True) for line, row in rows):
            return delimiter
    return None


def _header(row: list[str], line: int, first: bool) -> Ends | None:
    """Further down, a row with a number in it is data: `leaf 1, port 2` must not pass for headings."""
    if any(re.search(r"[=:{}]", cell.rstrip(":")) for cell in row[:1]):
        return None
    if not first and any(re.search(r"\d", cell) for cell in row):
        return None
    try:
        return ends_of(row, line)
    except TextError:
        if first:
            raise
        return None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == [_END]:
                return
            if reader.line_num - line > _CELL_LINES or (row and row[-1].endswith(_END)):
                raise TextError(line, "a quote opens here and is not closed")
            yield line, [_cell(cell) for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise TextError(line, f"not a table from here on: {error}") from None


def _cell(text: str) -> str:
    """`="1/1"` and `'1/1` are how people keep a spreadsheet from making a date of it."""
    text = text.strip()
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.strip("'")


def _is_remark(row: list[str], columns: Ends) -> bool:
    """A total, a rule, or a subheading or footer in one cell."""
    filled = [cell for cell in row if cell]
    if re.match(r"(?i)(grand |sub)?totals?\b(?![-.])", filled[0]) or not re.search(r"\w", "".join(filled)):
        return True
    return len(filled) == 1 and (len(columns) == 2 or " " in filled[0])


def _read_row(line: int, row: list[str], columns: Ends, plan: IntendedFabric) -> None:
    ends: list[End] = []
    for fields in columns:
        text, port = row[fields["device"]], row[fields["port"]] if "port" in fields else ""
        if "port" not in fields and len(columns) == 2:
            text, _, port = text.partition(":")
        if not text and not port and len(columns) == 2:
            continue  # a port that is not in use
        if not text:
            plan.refuse(line, "a device's name is missing; fill in merged or repeated cells")
        if not text or (device := plan.device(line, text)) is None:
            return
        ends.append((device, port.strip()))
        for name, column in fields.items():
            if name not in ("device", "port") and row[column]:
                plan.state(line, PlannedItem.of(device, port.strip() if name in OF_CABLE else ""), name, row[column])
    if len(ends) == 2:
        _read_cable(line, ends, plan)


def _read_cable(line: int, ends: list[End], plan: IntendedFabric) -> None:
    for device, port in ends:
        if not port:
            plan.refuse(line, f"the port of {device!r} is missing; give it a column, or write device:port")
            return
        if _DATE.fullmatch(port):
            plan.refuse(line, f"the port {port!r} is a date that a spreadsheet made of it; format the column as text")
            return
    plan.cable(line, *ends)
