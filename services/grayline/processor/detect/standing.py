"""Passes on cables, aliases, attributes and sessions only when they are news, since collectors keep repeating them."""

import sys
import zlib
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import TypeVar

import msgspec

from grayline.model.clock import MINUTE
from grayline.model.digests import LogEvent
from grayline.model.facts import Alias, Attribute, Facts, Neighbour, Session

Fact = TypeVar("Fact", Alias, Attribute, Neighbour, Session)
# The correlator lets a log line overrule polls for less than this.
_LOG_OUTWEIGHS_POLLS_FOR = MINUTE
_NOTHING: dict[str, int] = {}
_far_end = attrgetter("peer_device", "peer_port_id", "peer_port_description")


class StandingFacts(msgspec.Struct):
    # By device and thing (its kind as a letter, then its name):
    # a checksum of what was last said. Should two values share one, `forget` mends it.
    said: dict[str, dict[str, int]] = {}
    # When each device last logged a session's change.
    logged: dict[str, int] = {}

    def forget(self) -> None:
        """Everything is news once more, so a correlator that started without a checkpoint learns it too."""
        self.said.clear()

    def news(self, facts: Facts, logs: Sequence[LogEvent]) -> Facts:
        self.logged |= {event.device: event.time for event in logs if event.signature == "session_state"}
        cables = (("cp"[each.planned] + each.port, "\t".join(_far_end(each)), each) for each in facts.neighbours)
        aliases = (("n" + each.alias, each.component, each) for each in facts.aliases)
        attributes = ((f"a{each.component}\t{each.name}", each.value, each) for each in facts.attributes)
        return Facts(
            neighbours=self._changed(cables),
            aliases=self._changed(aliases),
            attributes=self._changed(attributes),
            sessions=self._sessions(facts.sessions),
            jobs=facts.jobs,
        )

    def _sessions(self, sessions: list[Session]) -> list[Session]:
        """A poll may have to correct a log line, so until a while after one, all the device's sessions are news."""
        disputed = [each for each in sessions if each.device in self.logged]
        for device in {each.device for each in disputed}:
            self.said[device] = {about: said for about, said in self.said.get(device, {}).items() if about[0] != "s"}
        settled = [each for each in sessions if each.device not in self.logged]
        for each in disputed:
            if each.time > self.logged.get(each.device, each.time) + _LOG_OUTWEIGHS_POLLS_FOR:
                del self.logged[each.device]
        return disputed + self._changed(
            (f"s{each.protocol}{each.peer}", f"{each.up:d}{each.port}\t{each.peer_asn}", each) for each in settled
        )

    def _changed(self, statements: Iterable[tuple[str, str, Fact]]) -> list[Fact]:
        """In time order. Once a thing has changed in a tick, all that was said of it in that tick is passed on."""
        said = self.said
        summed = [(about, zlib.crc32(value.encode(errors="replace")), fact) for about, value, fact in statements]
        changed = {
            (fact.device, about) for about, value, fact in summed if said.get(fact.device, _NOTHING).get(about) != value
        }
        if not changed:
            return []
        news = [each for each in summed if (each[2].device, each[0]) in changed]
        news.sort(key=lambda each: (each[2].time, msgspec.msgpack.encode(each[2])))
        for about, value, fact in news:
            said.setdefault(fact.device, {})[sys.intern(about)] = value
        return [fact for _, _, fact in news]
