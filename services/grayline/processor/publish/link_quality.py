"""Keeps what the detect workers say of each port's errors, light and priority, for the published topology."""

from collections.abc import Iterable
from functools import cache
from sys import intern

import msgspec

from grayline.model.clock import MINUTE
from grayline.model.names import Place
from grayline.model.telemetry.digests import COUNTS_ERRORS, HAS_LIGHT, IS_RDMA, PRIORITY, LinkQuality
from grayline.model.telemetry.polls import SEPARATOR
from grayline.processor.state.fabric import Fabric

COUNT_DROPS_EVERY = MINUTE
# Within ten minutes. Two may be the two halves of a restart.
MAX_DROPS = 3
_DROPS = "link_downs"


class PortSignal(msgspec.Struct, frozen=True):
    measured: tuple[str, ...] = ()
    rdma: bool = False
    priority: int | None = None
    beyond: dict[str, float] = {}


@cache
def _signal(code: int) -> PortSignal:
    measured = ("errors",) * bool(code & COUNTS_ERRORS) + ("light",) * bool(code & HAS_LIGHT)
    return PortSignal(measured, bool(code & IS_RDMA), code // PRIORITY - 1 if code >= PRIORITY else None)


NO_SIGNAL = _signal(0)


class LinkQualityBook(msgspec.Struct):
    drops_counted_at: int = msgspec.field(default=0, name="audited_at")
    # By device and port, as in `LinkQuality.codes`.
    codes: dict[str, dict[str, int]] = {}
    # The values that are beyond their limit, as they were when first found so.
    beyond: dict[Place, dict[str, float]] = {}

    def of(self, port: Place) -> PortSignal:
        signal = _signal(self.codes.get(port.device, {}).get(port.component or "", 0))
        return msgspec.structs.replace(signal, beyond=self.beyond[port]) if port in self.beyond else signal

    def learn(self, reports: Iterable[LinkQuality]) -> set[str]:
        """Returns the devices on which something changed."""
        latest = {report.device: report for report in reports}
        if not latest:
            return set()
        beyond = {
            port: {name: value for name, value in values.items() if name == _DROPS or port.device not in latest}
            for port, values in self.beyond.items()
        }
        for device, report in latest.items():
            for name, values in report.beyond.items():
                beyond.setdefault(Place(device, name), {}).update(values)
        return self._note_beyond(beyond) | {device for device, report in latest.items() if self._note_codes(report)}

    def count_drops(self, fabric: Fabric) -> set[str]:
        """Returns the devices on which a link has begun or ceased to drop too often."""
        self.drops_counted_at = fabric.tick
        beyond = {port: {name: own[name] for name in own if name != _DROPS} for port, own in self.beyond.items()}
        for port, history in fabric.ports.ports.items():
            if history.drop_count() >= MAX_DROPS:
                beyond.setdefault(port, {})[_DROPS] = history.drop_count()
        return self._note_beyond(beyond)

    def forget(self, device: str) -> None:
        self.codes.pop(device, None)
        self.beyond = {port: values for port, values in self.beyond.items() if port.device != device}

    def _note_beyond(self, beyond: dict[Place, dict[str, float]]) -> set[str]:
        """`beyond` has every port that was beyond a limit until now."""
        old = self.beyond
        changed = {port for port, values in beyond.items() if old.get(port, {}).keys() != values.keys()}
        self.beyond = {port: own if port in changed else old[port] for port, own in beyond.items() if own}
        return {port.device for port in changed}

    def _note_codes(self, report: LinkQuality) -> bool:
        known, changed = self.codes.setdefault(report.device, {}), False
        for port, code in zip(report.ports.split(SEPARATOR), report.codes, strict=True):
            old = known.get(port, 0)
            # A port that falls idle keeps the priority that it last sent in.
            new = code if code >= PRIORITY else code + old - old % PRIORITY
            if new != old:
                known[intern(port)], changed = new, True
        return changed
