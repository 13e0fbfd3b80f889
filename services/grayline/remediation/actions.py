"""What each action edits, what it is expected to set off, and how telemetry shows that it worked."""

from typing import Protocol

from grayline.model.changes import ADMIN_STATUS, ENABLE_PORT, SHUT_PORT, Edit, Plan
from grayline.model.kinds import Kind
from grayline.model.topology import DeviceView, PortView


class PortAction(Protocol):
    platforms: frozenset[str]
    symptoms: tuple[Kind, ...]
    removes_link: bool
    # Completes "the port is ...".
    result: str

    def plan(self, device: DeviceView, port: PortView) -> Plan: ...

    def needed(self, port: PortView) -> bool: ...

    def shown_by(self, port: PortView) -> bool: ...


class SetAdminStatus:
    platforms = frozenset({"sonic"})
    # Enabling causes them too: the link may bounce, and is up before its session is.
    symptoms: tuple[Kind, ...] = (Kind.LINK_DOWN, Kind.LINK_FLAP, Kind.SESSION_DOWN)

    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self.removes_link = not enabled
        self.result = "enabled" if enabled else "shut"

    def plan(self, device: DeviceView, port: PortView) -> Plan:
        before, after = ("down", "up") if self._enabled else ("up", "down")
        edit = Edit(
            device=device.name,
            platform=device.os,
            component=port.name,
            setting=ADMIN_STATUS,
            before=before,
            after=after,
        )
        return Plan(edits=[edit], undo=[edit.inverse()], peer=port.peer)

    def needed(self, port: PortView) -> bool:
        return port.enabled is not self._enabled

    def shown_by(self, port: PortView) -> bool:
        # Whether an enabled port's link comes up is for the far end to decide as well.
        return port.enabled is True if self._enabled else port.enabled is False and port.up is False


ACTIONS: dict[str, PortAction] = {
    SHUT_PORT: SetAdminStatus(enabled=False),
    ENABLE_PORT: SetAdminStatus(enabled=True),
}
