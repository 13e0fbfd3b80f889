"""The part that all mapping files share: how one raw series becomes a metric of the catalogue."""

from array import array
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from math import nan
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from grayline.collector.sources.base import Column, packed
from grayline.model.errors import InputError
from grayline.model.metrics import describe
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import load_yaml
from grayline.vendors import vendor_files

Section = TypeVar("Section")

# Floats hold every integer below this.
EXACT_BELOW = 2.0**53
_HIGHEST_INTEGER = 2**64 - 1
_ARRAY = msgspec.json.Decoder(list[float])

# Mappings are read once in a process and shared by all its decoders, so the site's folder is too.
_site_folders: list[Path] = []


class MappingRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # A catalogue name, with an index if it has a fold. `{name}` stands for a key, a label or a regex group.
    metric: str
    scale: float = 1.0
    # Words, in lower case, and the numbers they stand for.
    words: dict[str, float] = {}
    # Prometheus only: the label that holds the word.
    label: str = ""
    # For a time paused: the switch's own counters must tell whether it is in microseconds or in milliseconds.
    unit_unsure: bool = False

    def __post_init__(self) -> None:
        metric = describe(self.metric)
        if metric is None:
            raise ValueError(f"{self.metric} is not in the metric catalogue")
        if (metric.fold is not None) != (":" in self.metric):
            raise ValueError(f"{self.metric} must have an index if, and only if, the catalogue gives it a fold")

    def column(self, component: str, names: Mapping[str, str], rank: int) -> Column:
        return Column(component, self.metric.format_map(names).replace("\n", " "), self.scale, rank, self.unit_unsure)

    def read(self, raw: object) -> float:
        """The raw value as a number, not yet scaled; NaN if it is none."""
        if isinstance(raw, str) and self.words:
            # An identity may carry its module: `openconfig-if-ethernet:SPEED_400GB`.
            word = self.words.get(raw.rpartition(":")[2].lower())
            if word is not None:
                return word
        return number(raw)


def number(raw: object) -> float:
    """NaN for what is no number. An integer that a float would round stays an integer."""
    if isinstance(raw, str):
        raw = raw.replace(",", "")
    try:
        value = float(raw)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return nan
    if EXACT_BELOW <= value <= 2**64 and isinstance(raw, str | bytes | int):
        with suppress(ValueError):
            return int(raw)
    return value


def plain_numbers(listed: bytes, count: int) -> "array[float] | None":
    """Reads `count` numbers with commas between, many times quicker than `float` would. None unless all are plain."""
    if not listed.translate(None, b"0123456789,"):
        # numpy makes no object for each. It refuses an empty place, and gives its highest for what is higher.
        with suppress(ValueError):
            whole = np.fromstring(listed, np.uint64, sep=",")
            if len(whole) == count == listed.count(b",") + 1 and whole.max() < _HIGHEST_INTEGER:
                return array("d", whole.astype(float).tobytes())
    try:
        numbers = _ARRAY.decode(b"[%b]" % listed)
    except (msgspec.MsgspecError, UnicodeError):
        return None
    return packed(numbers) if len(numbers) == count else None


def with_exact_integers(values: "array[float]", texts: Callable[[], Sequence[object]]) -> MutableSequence[float]:
    """`values`, with those that may have been rounded read again from their texts."""
    (large,) = (np.frombuffer(values) >= EXACT_BELOW).nonzero()
    if not len(large):
        return values
    exact, raw = values.tolist(), texts()
    for position in large.tolist():
        exact[position] = number(raw[position])
    return exact


def as_rule(entry: str | MappingRule) -> MappingRule:
    """A mapping file may give just the metric's name."""
    return MappingRule(entry) if isinstance(entry, str) else entry


def use_site_mappings(folder: Path | None) -> None:
    """Puts a site's own mapping files ahead of the built-in ones. Call it before anything is decoded."""
    if folder is not None and not folder.is_dir():
        raise InputError(f"collector.mappings_dir: {folder} is not a folder")
    _site_folders[:] = [folder] if folder else []


def load_sections(family: str, section: type[Section]) -> Iterator[Section]:
    """The sections of the site's files in the folder `family`, then of the built-in ones, then of each vendor's."""
    site = [file for folder in _site_folders for file in _files_in(folder / family)]
    own = _files_in(resources.files("grayline.collector").joinpath("mappings", family))
    for file in (*site, *own, *vendor_files(f"{family}.yaml").values()):
        try:
            # Telling the encoding is slow, and that of our own files is known.
            content = file.read_bytes() if file in site else file.read_text("utf-8")
            yield from msgspec.convert(load_yaml(content), list[section])  # type: ignore[valid-type]
        except (TextError, msgspec.ValidationError, OSError) as error:
            raise InputError(f"mapping {file}: {error}") from error


def _files_in(folder: Traversable) -> list[Traversable]:
    files = sorted(folder.iterdir(), key=lambda file: file.name) if folder.is_dir() else []
    return [file for file in files if file.name.endswith((".yaml", ".yml"))]
