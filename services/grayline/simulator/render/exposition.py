"""Prometheus text."""

from collections.abc import Iterable, Sequence
from functools import lru_cache


@lru_cache(maxsize=16_384)
def _template(name: str, kind: str, labels: tuple[str, ...], number: str) -> str:
    return f"# TYPE {name} {kind}\n" + "".join(f"{name}{{{label}}} {number}\n" for label in labels)


def family(name: str, kind: str, labels: Sequence[str], values: Iterable[float], number: str = "%d") -> str:
    return _template(name, kind, tuple(labels), number) % tuple(values)


def info(name: str, labels: Sequence[str]) -> str:
    return family(name, "gauge", labels, [1] * len(labels))
