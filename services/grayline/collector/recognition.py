"""Tells from its content which source a saved file belongs to."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from grayline.collector.sources.alerts import is_alert
from grayline.collector.sources.base import DecodeError, parse_json
from grayline.collector.sources.documents import opening_object
from grayline.collector.sources.gnmi.gnmic import is_gnmic
from grayline.collector.sources.gnmi.saved import is_openconfig, is_sonic
from grayline.collector.sources.inventory import is_inventory
from grayline.collector.sources.nvue import is_nvue
from grayline.collector.sources.otlp import is_otlp

_HEAD_BYTES = 1 << 16


class Content:
    """A whole file, unpacked, with text already turned into UTF-8 with plain newlines."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.head = data[:_HEAD_BYTES].decode(errors="replace")

    @cached_property
    def json(self) -> Any:
        """The document, or None if the file is not one JSON object or list."""
        try:
            return parse_json(self.data) if self.head.lstrip()[:1] in ("{", "[") else None
        except DecodeError:
            return None

    @cached_property
    def keys(self) -> frozenset[str]:
        """Those of the document, or of the first few objects if it is a list."""
        items = self.json[:20] if isinstance(self.json, list) else [self.json]
        return frozenset(key for item in items if isinstance(item, dict) for key in item)

    @cached_property
    def opening(self) -> dict[str, Any]:
        """The first object of a file that may hold a run of JSON documents; else empty."""
        return opening_object(self.data if self.json is None else self.json)


class Format(NamedTuple):
    # A key of DECODERS. Its decoder is handed the whole file as one payload.
    source: str
    fits: Callable[[Content], object]


def with_keys(*keys: str) -> Callable[[Content], bool]:
    return lambda content: content.keys.issuperset(keys)


def with_line(pattern: str) -> Callable[[Content], object]:
    """`pattern` matches at the start of a line near the top of a file that is not JSON."""
    return lambda content: content.json is None and re.search(f"(?m)^(?:{pattern})", content.head)


# The first that fits wins, so the more particular stand first. Files of log lines need no entry: they come last.
FORMATS = (
    Format("gnmic", lambda content: is_gnmic(content.opening)),
    Format("otlp", lambda content: is_otlp(content.opening)),
    Format("alerts", lambda content: is_alert(content.opening)),
    Format("openconfig", lambda content: is_openconfig(content.json)),
    Format("nvue", lambda content: is_nvue(content.json)),
    Format("sonic-db", lambda content: is_sonic(content.json)),
    Format("lldpctl", with_keys("lldp")),
    Format("rdma-link", with_keys("ifname", "state")),
    Format("kubernetes", lambda content: "items" in content.keys and re.search('"kind": ?"Pod(List)?"', content.head)),
    Format("inventory", lambda content: content.keys and {key.lower() for key in content.keys} <= {"devices", "links"}),
    Format("slurm", with_keys("jobs")),
    Format("prometheus", with_line(r"# (?:HELP|TYPE) ")),
    Format("inventory", lambda content: content.json is None and is_inventory(content.head)),
)


def recognise(content: Content) -> str | None:
    return next((source for source, fits in FORMATS if fits(content)), None)
