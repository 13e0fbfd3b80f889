"""The state of BGP and BFD sessions, from polls and logs."""

import re
from collections.abc import Iterable, Iterator
from sys import intern

import msgspec

from grayline.model.clock import MINUTE, SECOND, shared_time
from grayline.model.names import device_name, is_address
from grayline.model.telemetry.digests import LogEvent
from grayline.model.telemetry.facts import Session

# SONiC refreshes its table of neighbours every 15 seconds, so a poll can contradict a newer log line.
POLL_LAG = 20 * SECOND
REMEMBER_DROPS = 5 * MINUTE
_ASN = re.compile(r"[0-9]{1,10}")


class SessionState(msgspec.Struct, gc=False):
    device: str
    protocol: str
    peer: str
    up: bool
    changed_at: int
    port: str = ""
    peer_name: str = ""
    peer_asn: int | None = None
    polled: bool = False
    # The last poll found it down, whatever the log says.
    polled_down: bool = False
    changes: int = 0
    logged_at: int = 0
    # When it last went from up to down, while that is recent or it is still down.
    dropped_at: int | None = None
    drops: int = 0
    last_log: LogEvent | None = None
    # The device whose loss of all its sessions accounts for this drop.
    blamed_on: str | None = None
    # When the first of its `drops` came.
    first_dropped_at: int = 0

    def __post_init__(self) -> None:
        """Names and times repeat all over a fabric."""
        self.device, self.protocol, self.peer = intern(self.device), intern(self.protocol), intern(self.peer)
        self.port, self.changed_at = intern(self.port), shared_time(self.changed_at)


class SessionBook(msgspec.Struct):
    # By device, then by "protocol peer".
    devices: dict[str, dict[str, SessionState]] = {}
    dropped: set[tuple[str, str]] = set()

    def polled(self, fact: Session) -> bool:
        """Returns whether it was news."""
        session = self._session(fact.device, fact.protocol, fact.peer, fact.up, fact.time)
        before = session.polled, session.up, session.port, session.peer_asn
        session.polled, session.polled_down = True, not fact.up
        session.port, session.peer_asn = intern(fact.port) or session.port, fact.peer_asn or session.peer_asn
        if fact.time > session.logged_at + POLL_LAG:
            self._set(session, fact.up, fact.time)
        return before != (session.polled, session.up, session.port, session.peer_asn)

    def logged(self, event: LogEvent) -> None:
        fields, up = event.fields, event.fields["state"].lower() == "up"
        # The line reports a change, so a session that it is the first news of was in the other state.
        session = self._session(event.device, "bgp", fields["peer"], not up, event.time)
        if fields.get("peer_name", "Unknown") != "Unknown":
            session.peer_name = device_name(fields["peer_name"])
        # A site's signature may capture anything here, such as the dotted form.
        if _ASN.fullmatch(asn := fields.get("asn", "")):
            session.peer_asn = int(asn)
        session.logged_at = event.time
        self._set(session, up, event.time)
        if not up:
            session.last_log = event

    def _session(self, device: str, protocol: str, peer: str, up: bool, time: int) -> SessionState:
        sessions = self.devices.setdefault(device, {})
        key = f"{protocol} {peer}"
        if key not in sessions:
            sessions[intern(key)] = SessionState(device, protocol, peer, up, time, "" if is_address(peer) else peer)
        return sessions[key]

    def _set(self, session: SessionState, up: bool, time: int) -> None:
        if session.up != up:
            session.up, session.changed_at = up, time
            session.changes += 1
            if not up:
                session.dropped_at, session.blamed_on, session.last_log = time, None, None
                session.first_dropped_at = session.first_dropped_at if session.drops else time
                session.drops += 1
                self.dropped.add((session.device, f"{session.protocol} {session.peer}"))

    def age(self, now: int) -> None:
        for device, key in list(self.dropped):
            session = self.devices[device][key]
            if session.up and session.changed_at < now - REMEMBER_DROPS:
                session.dropped_at, session.drops, session.blamed_on, session.last_log = None, 0, None, None
                self.dropped.remove((device, key))

    def forget(self, devices: set[str], others: Iterable[SessionState]) -> None:
        """All the sessions of `devices`, and these `others`."""
        for session in others:
            del self.devices[session.device][f"{session.protocol} {session.peer}"]
        for device in devices:
            self.devices.pop(device, None)
        self.dropped = {(device, key) for device, key in self.dropped if key in self.devices.get(device, ())}

    def recent_drops(self) -> Iterator[SessionState]:
        return (self.devices[device][key] for device, key in sorted(self.dropped))

    def of(self, device: str) -> list[SessionState]:
        return list(self.devices.get(device, {}).values())
