"""Passes on cables, aliases, attributes and sessions only when they are news, since collectors keep repeating them."""

import sys
import zlib
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

import msgspec

from grayline.model.clock import MINUTE
from grayline.model.telemetry.digests import LogEvent
from grayline.model.telemetry.facts import Alias, Attribute, Facts, Neighbour, Session, time_order

Fact = TypeVar("Fact", Alias, Attribute, Neighbour, Session)
# The correlator lets a log line overrule polls for less than this.
_LOG_OUTWEIGHS_POLLS_FOR = MINUTE
_device_of = attrgetter("device")


class _Kind(NamedTuple):
    letter: str
    # The thing that a fact is about, and all that it says.
    name: Callable[[Any], str]
    content: Callable[[Any], object]


_CABLES = _Kind(
    "c",
    lambda fact: "sp"[fact.planned] + fact.port,
    attrgetter("planned", "port", "peer_device", "peer_port_id", "peer_port_description"),
)
_ALIASES = _Kind("n", lambda fact: f" {fact.alias}", attrgetter("alias", "component"))
_ATTRIBUTES = _Kind("a", lambda fact: f"{fact.component}\t{fact.name}", attrgetter("component", "name", "value"))
_SESSIONS = _Kind(
    "s", lambda fact: f"{fact.protocol} {fact.peer}", attrgetter("protocol", "peer", "up", "port", "peer_asn")
)


class StandingFacts(msgspec.Struct):
    # By device and thing (its kind's letter, then its name): a checksum of what was last said. Under the letter alone:
    # that of the device's last report, if a repeat would hold no news. Should two values share one, `forget` fixes it.
    said: dict[str, dict[str, int]] = {}
    # When each device last logged a session's change.
    logged: dict[str, int] = {}

    def forget(self) -> None:
        """Everything is news once more, so a correlator that started without a checkpoint learns it too."""
        self.said.clear()

    def news(self, facts: Facts, logs: Sequence[LogEvent]) -> Facts:
        self.logged |= {event.device: event.time for event in logs if event.signature == "session_state"}
        return Facts(
            neighbours=self._changed(_CABLES, facts.neighbours),
            aliases=self._changed(_ALIASES, facts.aliases),
            attributes=self._changed(_ATTRIBUTES, facts.attributes),
            sessions=self._sessions(facts.sessions),
            jobs=facts.jobs,
            dumps=facts.dumps,
        )

    def _sessions(self, sessions: list[Session]) -> list[Session]:
        """A poll may have to correct a log line, so until a while after one, all the device's sessions are news."""
        if not self.logged:
            return self._changed(_SESSIONS, sessions)
        disputed = [each for each in sessions if each.device in self.logged]
        for device in {each.device for each in disputed}:
            self.said[device] = {about: said for about, said in self.said.get(device, {}).items() if about[0] != "s"}
        settled = [each for each in sessions if each.device not in self.logged]
        for each in disputed:
            if each.time > self.logged.get(each.device, each.time) + _LOG_OUTWEIGHS_POLLS_FOR:
                del self.logged[each.device]
        return disputed + self._changed(_SESSIONS, settled)

    def _changed(self, kind: _Kind, facts: list[Fact]) -> list[Fact]:
        """The correlator puts them in order."""
        reports: dict[str, list[Fact]] = {}
        for device, own in groupby(facts, _device_of):
            reports.setdefault(device, []).extend(own)
        return [fact for device, report in reports.items() for fact in self._news_in(kind, device, report)]

    def _news_in(self, kind: _Kind, device: str, report: list[Fact]) -> list[Fact]:
        """Once a thing has changed in a tick, all that was said of it in that tick is passed on."""
        said, contents = self.said.setdefault(device, {}), list(map(kind.content, report))
        if said.get(kind.letter) == (whole := zlib.crc32(msgspec.msgpack.encode(contents))):
            return []
        things = [sys.intern(kind.letter + name) for name in map(kind.name, report)]
        sums = list(map(zlib.crc32, map(msgspec.msgpack.encode, contents)))
        changed = {thing for thing, value in zip(things, sums, strict=True) if said.get(thing) != value}
        news = [each for each in zip(things, sums, report, strict=True) if each[0] in changed]
        # The same report again holds no news, unless it says two things of one.
        if not changed or len(set(things)) == len(things):
            said[kind.letter] = whole
        else:
            said.pop(kind.letter, None)
            news.sort(key=lambda each: time_order(each[2]))
        said.update(map(itemgetter(0, 1), news))
        return list(map(itemgetter(2), news))
