"""Passes on cables, aliases and attributes only when they are news, since collectors repeat them every minute."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec.structs import astuple

from grayline.model.facts import Alias, Attribute, Facts, Neighbour

Fact = TypeVar("Fact", Alias, Attribute, Neighbour)


class StandingFacts(msgspec.Struct):
    # What was last said about each thing.
    said: dict[str, str] = {}

    def forget(self) -> None:
        """Everything is news once more, so a correlator that started without a checkpoint learns it too."""
        self.said.clear()

    def news(self, facts: Facts) -> Facts:
        cables = (
            (
                f"cable\t{each.device}\t{each.port}\t{each.planned}",
                f"{each.peer_device}\t{each.peer_port_id}\t{each.peer_port_description}",
                each,
            )
            for each in facts.neighbours
        )
        aliases = ((f"alias\t{each.device}\t{each.alias}", each.component, each) for each in facts.aliases)
        attributes = (
            (f"has\t{each.device}\t{each.component}\t{each.name}", each.value, each) for each in facts.attributes
        )
        return msgspec.structs.replace(
            facts,
            neighbours=self._changed(cables),
            aliases=self._changed(aliases),
            attributes=self._changed(attributes),
        )

    def _changed(self, statements: Iterable[tuple[str, str, Fact]]) -> list[Fact]:
        """In time order."""
        said = self.said
        changed = sorted(
            (each for each in statements if said.get(each[0]) != each[1]), key=lambda each: astuple(each[2])
        )
        said.update((about, value) for about, value, _ in changed)
        return [fact for _, _, fact in changed]
