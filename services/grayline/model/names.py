"""One spelling for each device and address, whoever reports it."""

import ipaddress
import re
from collections.abc import Iterable
from contextvars import ContextVar
from functools import lru_cache

import msgspec

from grayline.model.name_clashes import Spellings

# The collector sets it around each decoder, so that none of them has to remember the check.
current_spellings: ContextVar[Spellings | None] = ContextVar("current_spellings", default=None)
_PCI_ADDRESS = re.compile(r"(?:PCI:)?(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}):([0-9a-f]{2})(?:\.([0-7]))?", re.IGNORECASE)


class Place(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """A component of a device, or the whole device when `component` is null."""

    device: str
    component: str | None = None

    def __str__(self) -> str:
        return self.device if self.component is None else f"{self.device}:{self.component}"

    def __lt__(self, other: "Place") -> bool:
        return self.sort_key() < other.sort_key()

    def sort_key(self) -> str:
        return f"{self.device}\0{self.component or ''}"


def in_order(places: Iterable[Place]) -> list[Place]:
    """As `sorted`, and many times faster."""
    return sorted(places, key=Place.sort_key)


def is_address(text: str) -> bool:
    # Trying a name as an address is slow.
    if ":" not in text and not text[:1].isdecimal():
        return False
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def device_name(target: str) -> str:
    """The device behind `host`, `host.domain:port` or `[v6]:port`. An IP address stays whole.

    While a source is being read, two hosts that would get one name raise NameClashError.
    """
    name, host = _names(target)
    if host != name and (spellings := current_spellings.get()):
        spellings.claim(host)
    return name


def host_name(target: str) -> str:
    """As `device_name`, but with the domain."""
    return _names(target)[1]


def claim_name(spellings: Spellings, target: str) -> None:
    """Raises NameClashError if another host has this one's device name."""
    name, host = _names(target)
    if host != name:
        spellings.claim(host)


@lru_cache(maxsize=1 << 17)
def _names(target: str) -> tuple[str, str]:
    host = target.strip().lower()
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    return host if is_address(host) else host.partition(".")[0], host.rstrip(".")


def pci_address(text: str) -> str | None:
    """The kernel's spelling (`0000:9b:00.0`) of an address as DCGM, an Xid line or the kernel writes it."""
    match = _PCI_ADDRESS.fullmatch(text.strip())
    if match is None:
        return None
    domain, bus, slot, function = match.groups()
    return f"{int(domain or '0', 16):04x}:{bus}:{slot}.{function or 0}".lower()
