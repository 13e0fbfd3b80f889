"""Gathers an inventory's statements, whatever its format, and refuses those that contradict earlier ones."""

from typing import NamedTuple

from grayline.collector.sources.base import UNTIMED, Fact
from grayline.collector.sources.inventory.properties import HOST_NAME, OF_DEVICE, OF_PORT
from grayline.model.name_clashes import NameClashError, Spellings
from grayline.model.names import claim_name, device_name, is_address
from grayline.model.telemetry.facts import Attribute, Neighbour
from grayline.model.telemetry.intent import FABRIC, IDENTITY, PREFIX
from grayline.runtime.text import TextError

MAX_ERRORS = 1000
_READERS = OF_DEVICE | OF_PORT

End = tuple[str, str]


class PlannedItem(NamedTuple):
    """What a statement is about: a device, a port, or a scope of the whole fabric."""

    device: str
    component: str
    # For messages.
    label: str

    @classmethod
    def of(cls, device: str, port: str = "") -> "PlannedItem":
        return cls(device, port, f"port '{device}:{port}'" if port else f"device {device!r}")


class IntendedFabric:
    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.errors: list[TextError] = []
        self._cables: dict[End, tuple[End, int]] = {}
        self._values: dict[tuple[str, str, str], tuple[str, int]] = {}
        self._spellings = Spellings()

    def refuse(self, line: int, cause: str) -> None:
        if len(self.errors) >= MAX_ERRORS:
            raise TextError(line, f"over {MAX_ERRORS} errors; the rest is not read")
        self.errors.append(TextError(line, cause))

    def device(self, line: int, text: str) -> str | None:
        try:
            claim_name(self._spellings, text)
        except NameClashError as clash:
            self.refuse(line, str(clash))
            return None
        name = device_name(text)
        if HOST_NAME.fullmatch(name) or is_address(name):
            return name
        self.refuse(line, f"{text[:80]!r} is not a host name")
        return None

    def state(self, line: int, subject: PlannedItem, name: str, text: str) -> None:
        try:
            value = _READERS[name](text.strip())
        except ValueError as error:
            self.refuse(line, f"`{name}` of {subject.label} {error}, not {text[:80]!r}")
            return
        device, component, _ = subject
        if (earlier := self._values.get((device, component, name))) is None:
            self._values[device, component, name] = value, line
            bare = name in IDENTITY and device != FABRIC and not component
            self.facts.append(Attribute(UNTIMED, device, component, name if bare else PREFIX + name, value))
            self._compare_thresholds(line, subject, name)
        elif earlier[0].lower() != value.lower():
            self.refuse(line, f"`{name}` of {subject.label} is {value!r} here and {earlier[0]!r} on line {earlier[1]}")

    def _compare_thresholds(self, line: int, subject: PlannedItem, name: str) -> None:
        if name in ("roce_ecn_min", "roce_ecn_max"):
            low, high = (self._values.get((*subject[:2], each)) for each in ("roce_ecn_min", "roce_ecn_max"))
            if low and high and int(low[0]) > int(high[0]):
                self.refuse(line, f"`roce_ecn_max` of {subject.label} is below its `roce_ecn_min`")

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
