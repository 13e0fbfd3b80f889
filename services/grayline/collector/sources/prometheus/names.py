"""Which series names the mappings read, so that a Prometheus is asked for no others."""

import re
from functools import cache

import msgspec

from grayline.collector.sources.rules import load_sections


class _Names(msgspec.Struct):
    prefix: str = ""
    metrics: dict[str, object] = {}
    info: dict[str, object] = {}


@cache
def _patterns() -> list[re.Pattern[str]]:
    sections = load_sections("prometheus", _Names)
    return [re.compile(f"{each.prefix}(?:{name})") for each in sections for name in (*each.metrics, *each.info)]


def is_mapped(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _patterns())
