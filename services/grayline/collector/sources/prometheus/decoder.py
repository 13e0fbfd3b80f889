"""Reads a page by the layout of the target's last one, and works a layout out only when that fails."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec

from grayline.collector.sources.base import Column, DecodeError, Fact, Shape, Sink
from grayline.collector.sources.infiniband import exporters
from grayline.collector.sources.prometheus.series import Reading, meanings
from grayline.collector.sources.rules import EXACT_BELOW, number, plain_numbers
from grayline.model.facts import Alias, Attribute

MAX_LINES = 1_000_000

# A series and its value; a timestamp or an exemplar may follow.
_SAMPLE = re.compile(rb'\s*([A-Za-z_:][\w:]*(?:\s*\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\})?)(?:\s+|(?<=\}))(\S+)')


class _Plan(NamedTuple):
    # Its columns are those of `lines`, then those of `constants`.
    shape: Shape
    lines: list[int]
    constants: list[float]
    # Positions among the columns, with the numbers that stand for another there.
    coded: list[tuple[int, Mapping[float, float]]]
    facts: list[Fact]
    # The lines that are about other devices than the target.
    fabric: list[int]


class PrometheusDecoder:
    def __init__(self, device: str) -> None:
        self._device = device
        # What stood before the value on each line of the last page, if every line was that plain.
        self._heads: list[bytes] = []
        self._head_bytes = 0
        self._blank_lines: list[int] = []
        self._series: list[bytes] = []
        self._plan = self._make_plan([])

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        payload = payload.removeprefix(b"\xef\xbb\xbf")
        lines = payload.split(b"\n", MAX_LINES + 1)
        if len(lines) > MAX_LINES + 1:
            raise DecodeError(f"the page has more than {MAX_LINES} lines")
        malformed: list[int] = []
        texts = self._values_as_before(lines, len(payload))
        if texts is None or (values := _floats(texts, self._plan.lines)) is None:
            texts, malformed = self._learn(lines)
            values = _floats(texts, self._plan.lines) or [float(number(texts[line])) for line in self._plan.lines]
        plan = self._plan
        for position, codes in plan.coded:
            if values[position] in codes:
                values[position] = codes[values[position]]
        # The comparison also holds when NaN comes first and hides the highest value.
        if not max(values, default=0) < EXACT_BELOW:
            values = [
                number(texts[line]) if value >= EXACT_BELOW else value
                for line, value in zip(plan.lines, values, strict=True)
            ]
        if plan.fabric:
            exporters.read_exporter(((self._series[line], texts[line]) for line in plan.fabric), sink)
        if plan.shape.columns:
            sink.samples(plan.shape, values + plan.constants)
        sink.facts(plan.facts)
        if malformed:
            cause = f"{len(malformed)} line(s) of the page are not samples, first its line {malformed[0] + 1}"
            raise DecodeError(cause, partial=bool(plan.shape.columns or plan.fabric))

    def _values_as_before(self, lines: list[bytes], size: int) -> list[bytes] | None:
        """What follows each line's head, or None unless every line has the head that it had."""
        if len(lines) != len(self._heads) or any(lines[blank].strip() for blank in self._blank_lines):
            return None
        texts = list(map(bytes.removeprefix, lines, self._heads))
        # A line that lacks its head keeps its length.
        return texts if len(b"\n".join(texts)) == size - self._head_bytes else None

    def _learn(self, lines: list[bytes]) -> tuple[list[bytes], list[int]]:
        """Each line's value, and the lines that are neither sample nor comment."""
        samples = [_SAMPLE.match(line) for line in lines]
        malformed = [
            place
            for place, (line, sample) in enumerate(zip(lines, samples, strict=True))
            if (not _is_sample(sample) and line.lstrip()[:1] not in (b"", b"#"))
        ]
        series = [_shared(sample[1]) if sample else b"" for sample in samples]
        if series != self._series:
            self._series, self._plan = series, self._make_plan(series)
        heads = [line[: sample.start(2)] if sample else line for line, sample in zip(lines, samples, strict=True)]
        plain = not malformed and all(sample is None or sample.end() == len(sample.string) for sample in samples)
        self._heads = list(map(_shared, heads)) if plain else []
        self._head_bytes = sum(map(len, heads))
        self._blank_lines = [place for place, head in enumerate(heads) if not head.strip()]
        return [sample[2] if sample else b"" for sample in samples], malformed

    def _make_plan(self, series: list[bytes]) -> _Plan:
        read: list[tuple[int, Reading]] = []
        constants: dict[Column, float] = {}
        facts: dict[Fact, None] = {}
        for line, text in enumerate(series):
            for meaning in _meanings(text):
                if not isinstance(meaning, Reading):
                    facts[msgspec.structs.replace(meaning, device=self._device)] = None
                elif meaning.constant is None:
                    read.append((line, meaning))
                else:
                    constants[meaning.column] = meaning.constant
        return _Plan(
            Shape([*(reading.column for _, reading in read), *constants]),
            [line for line, _ in read],
            list(constants.values()),
            [(position, reading.codes) for position, (_, reading) in enumerate(read) if reading.codes],
            list(facts),
            [line for line, text in enumerate(series) if text.startswith(exporters.PREFIX)],
        )


@lru_cache(maxsize=1 << 16)
def _shared(head: bytes) -> bytes:
    """Pages of one kind have the same lines. One copy of each saves memory, and stays in the processor's cache."""
    return head


@lru_cache(maxsize=1 << 16)
def _meanings(series: bytes) -> tuple[Reading | Alias | Attribute, ...]:
    """For no device in particular."""
    return tuple(meanings("", series.decode(errors="replace")))


def _floats(texts: list[bytes], lines: list[int]) -> list[float] | None:
    """None if any is no number."""
    wanted = [texts[line] for line in lines]
    try:
        return plain_numbers(b",".join(wanted), len(wanted)) or list(map(float, wanted))
    except ValueError:
        return None


def _is_sample(sample: re.Match[bytes] | None) -> bool:
    try:
        float(sample[2] if sample else b"")
    except ValueError:
        return False
    return True
