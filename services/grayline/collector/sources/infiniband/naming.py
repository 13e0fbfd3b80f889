"""Names for InfiniBand nodes, ports and counters, on which every tool agrees."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec

from grayline.collector.sources.base import UNTIMED
from grayline.collector.sources.parsing.spelling import rdma_port
from grayline.collector.sources.readings import FabricReadings, Readings
from grayline.model.names import Place, device_name
from grayline.model.telemetry.facts import Neighbour

# Gb/s of one lane, as ibstat counts them.
_LANES = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
_RATE = re.compile(rf"(\d{{1,2}})X ?({'|'.join(_LANES)})\b")
_MANAGED_SWITCH = re.compile(r"MF\d+;([^:]+):[^/]*((?:/[LS]\d+)?/U\d+)?.*")
_ADAPTER = re.compile(r"(\S+)(?: +|\.(?=mlx))(HCA-\d+|[a-z]\w*\d\w*)")
_UNNAMED = re.compile(r"Mellanox Technologies|^(?:localhost|\(none\)|MF\d+;:)")
AGGREGATION_NODE = "Aggregation Node"


class IbPort(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    description: str
    guid: str
    port: str


def link_rate(text: str) -> float | None:
    """Bits a second, from `4xNDR`."""
    found = _RATE.search(text.upper())
    return int(found[1]) * _LANES[found[2]] * 1e9 if found else None


def lane_rate(signalling: float) -> float:
    """Bits a second, from a lane's Gb/s on the wire, such as HDR's 53.125."""
    return min(_LANES.values(), key=lambda rate: abs(rate - signalling)) * 1e9


@lru_cache(maxsize=1 << 12)
def guid_name(guid: str) -> str:
    if guid.startswith("lid-"):
        return guid
    return "0x" + guid.strip().lower().removeprefix("0x").zfill(16)


def port_of(description: str, guid: str, port: object) -> Place:
    """A switch's port is its number, and a host's its adapter. A node that nobody named goes by its GUID."""
    return _place(*_names_of(description, guid), str(port))


def _names_of(description: str, guid: str) -> tuple[str, str]:
    """A node's device, and its adapter if it is one."""
    host, chip, adapter = _node_of(description)
    return device_name(host) + chip or guid_name(guid), adapter


def _place(device: str, adapter: str, port: str) -> Place:
    return Place(device, rdma_port(adapter, port) if adapter else port)


def places_of(ends: Iterable[IbPort]) -> dict[IbPort, Place]:
    """Nodes whose descriptions give one name, as those of freshly installed hosts do, go by their GUIDs."""
    by_node: dict[tuple[str, str], list[IbPort]] = defaultdict(list)
    for end in (places := dict.fromkeys(ends, Place(""))):
        by_node[end.description, end.guid].append(end)
    guids = defaultdict(set)
    for (description, guid), own in by_node.items():
        node = _node_of(description)
        # Each port of an adapter may have a GUID of its own.
        for port in [end.port for end in own] if node[2] else [""]:
            guids[node, port].add(guid_name(guid))
    shared = {node for (node, _), own in guids.items() if len(own) > 1}
    for (description, guid), own in by_node.items():
        device, adapter = _names_of("" if _node_of(description) in shared else description, guid)
        for end in own:
            places[end] = _place(device, adapter, end.port)
    return places


@lru_cache(maxsize=1 << 14)
def _node_of(description: str) -> tuple[str, str, str]:
    """The host, the chip and the adapter that it names, if any."""
    description = description.strip()[:200]
    if not description or _UNNAMED.search(description):
        return "", "", ""
    if found := _MANAGED_SWITCH.fullmatch(description):
        # Each chip of a director switch has ports of its own.
        chip = "" if found[2] in (None, "/U1") else found[2].replace("/", "-").lower()
        return found[1], chip, ""
    if found := _ADAPTER.fullmatch(description):
        return found[1], "", found[2]
    return "-".join(description.partition(":")[0].split()), "", ""


def add_link(fabric: FabricReadings, near: Place, far: Place) -> None:
    """From both ends, since a port's number alone could be taken for an LLDP index."""
    for end, peer in ((near, far), (far, near)):
        readings, port = fabric[end.device], end.component or ""
        readings.fact(Neighbour(UNTIMED, end.device, port, peer.device, peer.component or ""))
        if not port.isdecimal():
            readings.attribute("", "node_type", "host")


# sysfs's names, by the names that perfquery, UFM and the exporters give, in lower case and without their trimmings.
_SYSFS_NAMES: Mapping[str, str] = {
    spelling: name
    for name, spellings in {
        "port_xmit_data": "xmitdata",
        "port_rcv_data": "rcvdata",
        "tx_bytes": "mbout transmitdatabytes",
        "rx_bytes": "mbin receivedatabytes",
        "port_xmit_packets": "xmitpkts pckout transmitpackets",
        "port_rcv_packets": "rcvpkts pckin receivepackets",
        "port_xmit_wait": "xmitwait transmitwait",
        "symbol_error": "symbolerror symbolerrors",
        "link_downed": "linkdowned linkdownib linkdown",
        "link_error_recovery": "linkerrorrecovery linkrecovers",
        "port_rcv_errors": "rcverrors receiveerrors",
        "port_rcv_remote_physical_errors": "rcvremotephysicalerrors rcvremotephyserrors receiveremotephysicalerrors",
        "port_xmit_discards": "xmitdiscards xmtdiscards transmitdiscards",
        "local_link_integrity_errors": "locallinkintegrityerrors linkintegrityerrors",
        "excessive_buffer_overrun_errors": "excessivebufferoverrunerrors excbufoverrunerrors",
    }.items()
    for spelling in spellings.split()
}
_TRIMMINGS = re.compile(r"(?:infiniband)?(?:port)?(.*?)(?:counter)?(?:extended)?(?:total)?")


@lru_cache(maxsize=1 << 12)
def _series(name: str) -> str:
    letters = re.sub(r"[^a-z0-9]", "", re.sub(r"(?:_f)?_u_\w*$", "", name[:100]).lower())
    found = _TRIMMINGS.fullmatch(letters)
    bare = found[1] if found else letters
    return f"rdma_{_SYSFS_NAMES[bare]}_total" if bare in _SYSFS_NAMES else f"ib_{bare}"


def add_counter(readings: Readings, port: str, name: str, raw: object) -> None:
    readings.add_as(port, _series(name), raw)
