"""The part that all mapping files share: how one raw series becomes a metric of the catalogue."""

from collections.abc import Iterator, Mapping
from importlib import resources
from math import nan
from typing import TypeVar

import msgspec

from grayline.collector.sources.base import Column
from grayline.model.errors import GraylineError
from grayline.model.metrics import describe

Section = TypeVar("Section")


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # A catalogue name, with an index if it has a fold. `{name}` stands for a key, a label or a regex group.
    metric: str
    scale: float = 1.0
    # Words, in lower case, and the numbers they stand for.
    words: dict[str, float] = {}
    # Prometheus only: the label that holds the word.
    label: str = ""

    def __post_init__(self) -> None:
        metric = describe(self.metric)
        if metric is None:
            raise ValueError(f"{self.metric} is not in the metric catalogue")
        if (metric.fold is not None) != (":" in self.metric):
            raise ValueError(f"{self.metric} must have an index if, and only if, the catalogue gives it a fold")

    def column(self, component: str, names: Mapping[str, str], rank: int) -> Column:
        return Column(component, self.metric.format_map(names).replace("\n", " "), self.scale, rank)

    def read(self, raw: object) -> float:
        """The raw value as a number, not yet scaled; NaN if it is none."""
        if isinstance(raw, str):
            if self.words:
                # An identity may carry its module: `openconfig-if-ethernet:SPEED_400GB`.
                word = self.words.get(raw.rpartition(":")[2].lower())
                if word is not None:
                    return word
            raw = raw.replace(",", "")
        try:
            return float(raw)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            return nan


def as_rule(entry: str | Rule) -> Rule:
    """A mapping file may give just the metric's name."""
    return Rule(entry) if isinstance(entry, str) else entry


def load_sections(family: str, section: type[Section]) -> Iterator[Section]:
    """The sections of every file in mappings/`family`, in the order of file names."""
    folder = resources.files("grayline.collector").joinpath("mappings", family)
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".yaml"):
            try:
                yield from msgspec.yaml.decode(file.read_bytes(), type=list[section])  # type: ignore[valid-type]
            except msgspec.DecodeError as error:
                raise GraylineError(f"mapping {family}/{file.name}: {error}") from error
