"""What the headings of a cable schedule or a list of devices mean."""

import re
from collections import Counter
from typing import NamedTuple

from grayline.runtime.text import TextError

# A table may pair any two of these words, so long as it uses just two.
_SIDES = {
    **dict.fromkeys(["a", "1", "src", "source", "from", "local", "near", "left"], 0),
    **dict.fromkeys(["b", "z", "2", "dst", "dest", "destination", "target", "to", "remote", "far", "right"], 1),
    **dict.fromkeys(["peer", "neighbor", "neighbour"], 1),
}
# In `Switch, Switch port, Host, Host port` the kind of device tells the ends apart.
_KINDS = ("switch", "leaf", "spine", "host", "server", "node")
_FILLERS = frozenset({"side", "end", "name", "number", "no", "id", "mgmt", "management", "primary"})
# In a cable schedule these are about the cable, whichever end their heading names.
OF_CABLE = ("network", "speed", "mtu")
_FIELDS = {
    **dict.fromkeys(["device", "hostname", "system", "equipment", "sysname", *_KINDS], "device"),
    **dict.fromkeys(["port", "interface", "intf", "iface", "if", "ifname", "nic", "netdev", "termination"], "port"),
    **dict.fromkeys(["os", "nos", "platform", "operatingsystem"], "os"),
    **dict.fromkeys(["asn", "as", "bgpasn", "bgpas"], "asn"),
    **dict.fromkeys(["address", "ip", "ipaddress", "ipv4"], "address"),
    **dict.fromkeys(["bmc", "bmcip", "bmcaddress", "ipmi", "idrac", "ilo"], "bmc"),
    **{name: name for name in ("role", "site", "plane", "rack", "rail", "loopback")},
    **dict.fromkeys(["powerdomain", "powerfeed"], "power_domain"),
    "rolloutgroup": "group",
    **{name: name for name in OF_CABLE},
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_GLUED = re.compile(rf"(src|dst|dest|source|local|remote|peer|[abz])?({'|'.join(_FIELDS)})(name)?([abz])?")

# For each end of a cable, the column of each field. A list of devices has one end.
Ends = list[dict[str, int]]


class _Heading(NamedTuple):
    # 0 or 1; a kind of device; or None if it does not say.
    side: int | str | None
    # Empty for a heading that names only a side, whose cells are `device:port`.
    field: str


def _heading(text: str) -> _Heading | None:
    text = re.sub(r"\((?![abzABZ12]\)).*?\)", "", text[:80])
    words = [word.lower() for word in _WORD.findall(text)]
    if words[1:] and words[0] in ("link", "port", "cable") and words[-1] in OF_CABLE:
        words = words[1:]
    if len(words) == 1 and words[0] not in _FIELDS and (glued := _GLUED.fullmatch(words[0])):
        words = [word for word in glued.groups() if word]
    if words == ["name"]:
        return _Heading(None, "device")
    sides = {_SIDES[word] for word in words if word in _SIDES}
    rest = [word for word in words if word not in _SIDES and word not in _FILLERS and word != "endpoint"]
    if len(sides) > 1 or not (sides or rest) or text.strip().isdecimal():
        return None
    side: int | str | None = sides.pop() if sides else None
    if rest and rest[0] in _KINDS and side is None:
        side = rest[0]
    if len(rest) > 1 and _FIELDS.get(rest[0]) == "device":
        rest = rest[1:]
    field = _FIELDS.get("".join(rest)) if rest else ""
    return None if field is None else _Heading(side, field)


def ends_of(row: list[str], line: int) -> Ends | None:
    """None if the row is no header. Raises TextError for one that can be read in two ways."""
    found = {column: heading for column, text in enumerate(row[:500]) if (heading := _heading(text))}
    if sum(each.field in ("device", "port", "") for each in found.values()) < 1 or len(found) < 2:
        return None
    found = _paired(found)
    ends: list[dict[str, int]] = [{}, {}]
    shared: dict[str, int] = {}
    for column, (side, field) in found.items():
        fields = ends[side] if isinstance(side, int) else shared
        if field in fields:
            twins = f"{row[fields[field]].strip()!r} and {row[column].strip()!r}"
            raise TextError(line, f"the headings {twins} mean the same; rename one, or say which end each is (A, B)")
        fields[field] = column
    if not ends[1]:
        return [shared] if "device" in shared and "port" not in shared and not ends[0] else None
    # In `Device, Port, Peer device, Peer port` the first end goes unnamed.
    # Otherwise a column that names no end is left out: the rail of a cable is not that of its host.
    ends[0] = {name: shared[name] for name in OF_CABLE if name in shared} | (ends[0] or shared)
    for end in ends:
        # `From, From port`: the bare heading is the device.
        if "" in end and "device" not in end:
            end["device"] = end[""]
        end.pop("", None)
    return ends if all("device" in end for end in ends) else None


def _paired(found: dict[int, _Heading]) -> dict[int, _Heading]:
    """Gives sides to headings that have them only by their kind of device, or by their order."""
    if any(isinstance(each.side, int) for each in found.values()):
        return {at: each._replace(side=None) if isinstance(each.side, str) else each for at, each in found.items()}
    devices = [column for column, each in found.items() if each.field == "device"]
    ports = [column for column, each in found.items() if each.field == "port"]
    if len(devices) != 2 or len(ports) != 2:
        return {column: each._replace(side=None) for column, each in found.items()}
    kinds = [found[column].side for column in devices]
    counts = Counter(each.field for each in found.values() if each.side is None)
    paired = {}
    for column, (side, field) in found.items():
        if side is not None and kinds[0] != kinds[1] and side in kinds:
            paired[column] = _Heading(kinds.index(side), field)
        elif field in ("device", "port") or counts[field] == 2:
            # `Device, Port, Device, Port`: the first of two alike belongs to the first end.
            alike = [other for other, each in found.items() if each.field == field]
            in_step = (ports[0] < devices[1] and devices[0] < ports[0]) or field == "device" or devices[1] < ports[0]
            paired[column] = _Heading(alike.index(column) if in_step and len(alike) == 2 else None, field)
        else:
            paired[column] = _Heading(None, field)
    return paired
