"""What devices and schedulers say about themselves, other than numbers.

Every `time` is when the collector received the fact. A collector sends a fact when it changes and repeats it
now and then, so silence does not withdraw one.
"""

from itertools import chain, groupby
from operator import attrgetter
from sys import intern
from typing import Any, Literal

import msgspec

from grayline.model.telemetry.dumps import Dump

JobState = Literal["pending", "running", "completed", "failed", "cancelled", "gone"]
_time_of = attrgetter("time")


class Neighbour(msgspec.Struct, frozen=True, gc=False):
    """A cable, as one end sees it by LLDP or as the inventory plans it."""

    time: int
    device: str
    port: str
    peer_device: str
    # As advertised: a name, an alias, an index or a lower-case MAC address. The correlator resolves it.
    peer_port_id: str
    peer_port_description: str = ""
    planned: bool = False


class Alias(msgspec.Struct, frozen=True, gc=False):
    """Another name for a component: a SONiC alias, an RDMA device, a transceiver, a MAC or a PCI address."""

    time: int
    device: str
    component: str
    alias: str


class Attribute(msgspec.Struct, frozen=True, gc=False):
    """A named property of a component, or of the device when `component` is empty.

    Measured: `firmware`, `driver`, `driver_version`, `model`, `os_version`, `link_layer`.
    From the inventory: `role`, `os`, `asn`, `site`, `plane`, `rack`, `rail`.
    """

    time: int
    device: str
    component: str
    name: str
    value: str


class Session(msgspec.Struct, frozen=True, gc=False):
    """The state of one BGP or BFD session."""

    time: int
    device: str
    protocol: Literal["bgp", "bfd"]
    # An address, or the local interface of an unnumbered session.
    peer: str
    up: bool
    port: str = ""
    peer_asn: int | None = None


class Job(msgspec.Struct, frozen=True):
    """A scheduler's job. One that left the scheduler's list without a final state is `gone`."""

    time: int
    id: str
    state: JobState
    nodes: tuple[str, ...] = ()
    # The GPU indices held on each of `nodes`; empty when the scheduler does not say.
    gpus: tuple[tuple[int, ...], ...] = ()
    name: str = ""
    user: str = ""
    # Why it failed, where the scheduler says.
    failure: Literal["node", "out_of_memory"] | None = None
    failed_node: str = ""
    # When it ended by the scheduler's clock, where that is told. `time` is that of the poll which found it ended.
    end_time: int | None = None


class Facts(msgspec.Struct):
    neighbours: list[Neighbour] = []
    aliases: list[Alias] = []
    attributes: list[Attribute] = []
    sessions: list[Session] = []
    jobs: list[Job] = []
    dumps: list[Dump] = []

    def __len__(self) -> int:
        return sum(map(len, msgspec.structs.astuple(self)))

    def extend(self, other: "Facts") -> None:
        for mine, theirs in zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True):
            mine.extend(theirs)

    def share_names(self) -> None:
        """Keeps one copy of each text. A whole site's facts, as decoded, take four times the memory."""
        kinds: list[list[Any]] = [self.neighbours, self.aliases, self.attributes, self.sessions]
        for facts in filter(None, kinds):
            for name in (name for name in facts[0].__struct_fields__ if isinstance(getattr(facts[0], name), str)):
                for fact in facts:
                    msgspec.structs.force_setattr(fact, name, intern(getattr(fact, name)))

    def sort(self) -> None:
        """By `time_order`, whose keys are made for one moment at a time, since they are larger than the facts."""
        for facts in filter(None, msgspec.structs.astuple(self)):
            facts.sort(key=_time_of)
            moments = (sorted(tied, key=msgspec.msgpack.encode) for _, tied in groupby(facts, _time_of))
            facts[:] = chain.from_iterable(moments)


def time_order(fact: Neighbour | Alias | Attribute | Session | Job | Dump) -> tuple[int, bytes]:
    """A sort key that breaks ties by content, so that the order of arrival leaves no trace."""
    return fact.time, msgspec.msgpack.encode(fact)
