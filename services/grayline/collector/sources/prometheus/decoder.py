"""Reads a page by the layout of the target's last one, and works a layout out only when that fails."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from grayline.collector.sources.base import Column, DecodeError, Fact, Shape, Sink
from grayline.collector.sources.infiniband import exporters
from grayline.collector.sources.prometheus.series import Reading, meanings
from grayline.collector.sources.rules import EXACT_BELOW, number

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
        # Each line of the last page up to its last space, if the value was what followed.
        self._heads: tuple[bytes, ...] | None = None
        self._series: list[bytes] = []
        self._plan = self._make_plan([])

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        if payload.count(b"\n") > MAX_LINES:
            raise DecodeError(f"the page has more than {MAX_LINES} lines")
        lines = payload.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        heads, _, texts = zip(*[line.rpartition(b" ") for line in lines], strict=True)
        malformed: list[int] = []
        if heads != self._heads:
            texts, malformed = self._learn(lines, heads)
        plan = self._plan
        try:
            values = [float(texts[line]) for line in plan.lines]
        except ValueError:
            values = [float(number(texts[line])) for line in plan.lines]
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

    def _learn(self, lines: list[bytes], heads: tuple[bytes, ...]) -> tuple[tuple[bytes, ...], list[int]]:
        """Each line's value, and the lines that are neither sample nor comment."""
        samples = [_SAMPLE.match(line) for line in lines]
        malformed = [
            place
            for place, (line, sample) in enumerate(zip(lines, samples, strict=True))
            if (not _is_sample(sample) and line.lstrip()[:1] not in (b"", b"#"))
        ]
        series = [sample[1] if sample else b"" for sample in samples]
        if series != self._series:
            self._series, self._plan = series, self._make_plan(series)
        plain = not malformed and all(not name or name == head for name, head in zip(series, heads, strict=True))
        self._heads = heads if plain else None
        return tuple(sample[2] if sample else b"" for sample in samples), malformed

    def _make_plan(self, series: list[bytes]) -> _Plan:
        read: list[tuple[int, Reading]] = []
        constants: dict[Column, float] = {}
        facts: dict[Fact, None] = {}
        for line, text in enumerate(series):
            for meaning in meanings(self._device, text.decode(errors="replace")):
                if not isinstance(meaning, Reading):
                    facts[meaning] = None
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


def _is_sample(sample: re.Match[bytes] | None) -> bool:
    try:
        float(sample[2] if sample else b"")
    except ValueError:
        return False
    return True
