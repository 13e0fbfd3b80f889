"""Gathers what a decoder finds in one payload."""

from functools import lru_cache
from math import isfinite

from grayline.collector.sources.base import UNTIMED, Column, DecodeError, Fact, Shape, Sink
from grayline.collector.sources.mapping_rules import number
from grayline.collector.sources.parsing.spelling import NO_VALUE
from grayline.collector.sources.prometheus.series import plain_rules
from grayline.model.telemetry.facts import Alias, Attribute

MAX_NAME_LENGTH = 200

_shape = lru_cache(maxsize=1 << 12)(Shape)


@lru_cache(maxsize=1 << 14)
def _column(component: str, metric: str, scale: float, rank: int) -> Column:
    return Column(component[:MAX_NAME_LENGTH], metric, scale, rank)


class Readings:
    """The values and facts of one device. A value that is missing or no number is left out."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._values: dict[Column, float] = {}
        self._facts: list[Fact] = []

    def __len__(self) -> int:
        return len(self._values) + len(self._facts)

    def add(self, component: str, metric: str, raw: object, scale: float = 1.0, rank: int = 0) -> None:
        if isfinite(value := number(raw)):
            self._values[_column(component, metric, scale, rank)] = value

    def add_as(self, component: str, series: str, raw: object) -> None:
        """Reads a value as the exporter's series of that name is read, so that one mapping serves both."""
        for metric, rule, rank in plain_rules(series):
            self.add(component, metric, rule.read(raw), rule.scale, rank)

    def attribute(self, component: str, name: str, value: object) -> None:
        if isinstance(value, str) and (text := value.strip()) not in NO_VALUE:
            self._facts.append(Attribute(UNTIMED, self.device, component, name, text[:MAX_NAME_LENGTH]))

    def alias(self, component: str, alias: str) -> None:
        if component and alias and alias != component:
            self._facts.append(Alias(UNTIMED, self.device, component, alias))

    def fact(self, fact: Fact) -> None:
        self._facts.append(fact)

    def send(self, sink: Sink) -> None:
        sink.facts(self._facts)
        if self._values:
            sink.samples(_shape(tuple(self._values)), list(self._values.values()))


class FabricReadings(dict[str, Readings]):
    """By device, for a payload that speaks of many."""

    def __missing__(self, device: str) -> Readings:
        return self.setdefault(device, Readings(device))

    def send(self, sink: Sink) -> None:
        for device, readings in self.items():
            readings.send(sink.about(device))


class ToolDecoder:
    """A decoder of output that is about its target alone."""

    # What the payload should be, for the message when nothing in it can be read.
    expected = ""

    def __init__(self, device: str) -> None:
        self._device = device

    def read(self, payload: bytes, readings: Readings) -> None:
        raise NotImplementedError

    def is_empty(self, payload: bytes) -> bool:
        """Whether a payload that gave nothing is still the tool's output."""
        return False

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        readings = Readings(self._device)
        try:
            self.read(payload, readings)
        except DecodeError as error:
            raise DecodeError(str(error), partial=error.partial or bool(readings)) from error
        finally:
            readings.send(sink)
        if not (readings or self.is_empty(payload)):
            raise DecodeError(f"nothing in it reads as {self.expected}")


def report_bad(what: str, bad: list[str], *, partial: bool = False) -> None:
    """Raises DecodeError if there are any `bad` lines or entries."""
    if bad:
        raise DecodeError(f"{len(bad)} unreadable {what}(s), first {bad[0][:120]!r}", partial=partial)
