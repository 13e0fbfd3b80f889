"""Gathers an inventory's statements, whatever its format, and refuses those that contradict earlier ones."""

import ipaddress
import re
import unicodedata
from contextlib import suppress

from grayline.collector.sources.base import UNTIMED, Fact
from grayline.collector.sources.typed_text import TextError
from grayline.model.facts import Attribute, Neighbour
from grayline.model.names import device_name, is_address

PROPERTIES = ("role", "os", "asn", "site", "plane", "rack", "rail", "address", "bmc")
MAX_ERRORS = 1000
_KEYWORDS = ("role", "os")
_HOST = re.compile(r"\w[\w.-]{0,252}")
# The other ways in which a spreadsheet shows a whole number: 65021.0, and 65,021 in several countries' styles.
_NEEDLESS_FRACTION = re.compile(r"(\d+)[.,]0{1,2}")
_GROUPED = re.compile(r"\d{1,3}(?:[,' ]\d{3})+|\d{1,3}(?:\.\d{3}){2,}")

End = tuple[str, str]


class Plan:
    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.errors: list[TextError] = []
        self._cables: dict[End, tuple[End, int]] = {}
        self._values: dict[tuple[str, str], tuple[str, int]] = {}

    def refuse(self, line: int, cause: str) -> None:
        if len(self.errors) >= MAX_ERRORS:
            raise TextError(line, f"over {MAX_ERRORS} errors; the rest is not read")
        self.errors.append(TextError(line, cause))

    def device(self, line: int, text: str) -> str | None:
        name = device_name(text)
        if _HOST.fullmatch(name) or is_address(name):
            return name
        self.refuse(line, f"{text[:80]!r} is not a host name")
        return None

    def state(self, line: int, device: str, name: str, text: str) -> None:
        try:
            value = _value(name, text.strip())
        except ValueError as error:
            self.refuse(line, f"`{name}` of device {device!r} {error}, not {text[:80]!r}")
            return
        if (device, name) not in self._values:
            self._values[device, name] = value, line
            self.facts.append(Attribute(UNTIMED, device, "", name, value))
        elif (earlier := self._values[device, name])[0].lower() != value.lower():
            self.refuse(
                line, f"`{name}` of device {device!r} is {value!r} here and {earlier[0]!r} on line {earlier[1]}"
            )

    def cable(self, line: int, a: End, b: End) -> None:
        """One that is listed again, from either end, is the same cable."""
        if a == b:
            self.refuse(line, f"a link must be two ends; both are {':'.join(a)!r}")
            return
        for near, far in ((a, b), (b, a)):
            known, where = self._cables.get(near, (far, 0))
            if known != far:
                self.refuse(line, f"{':'.join(near)!r} is already cabled to {':'.join(known)!r}, on line {where}")
                return
        if a not in self._cables:
            self._cables |= {a: (b, line), b: (a, line)}
            self.facts += [Neighbour(UNTIMED, *a, *b, planned=True), Neighbour(UNTIMED, *b, *a, planned=True)]


def _value(name: str, text: str) -> str:
    if name in ("asn", "rail") and (whole := _NEEDLESS_FRACTION.fullmatch(text)):
        text = whole[1]
    if name == "asn":
        text = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text.upper().removeprefix("AS")
        if not re.fullmatch("[0-9]{1,10}", text):
            # 65.021 could be asdot, or thousands as some countries write them.
            raise ValueError("must be a whole number, in plain digits")
        return str(int(text))
    if name in ("address", "bmc"):
        with suppress(ValueError):
            return str(ipaddress.ip_interface(text.strip("[]")).ip)
        if not _HOST.fullmatch(text):
            raise ValueError("must be a host name or an IP address, without a port")
    return unicodedata.normalize("NFKC", text).lower().rstrip(".") if name in _KEYWORDS else text
