"""The inventory as YAML or JSON."""

import difflib
from collections.abc import Collection, Iterator

import yaml

from grayline.collector.sources.inventory.plan import IntendedFabric, PlannedItem
from grayline.collector.sources.inventory.properties import LISTS, OF_DEVICE, OF_LINK, OF_PORT, SHARED
from grayline.model.telemetry.intent import FABRIC, NETWORKS, scope
from grayline.runtime.text import TextError

_SCOPES = {"roles": "role", "racks": "rack", "networks": "network"}
SECTIONS = ("devices", "links", "defaults", *_SCOPES)
_EXPECTED = "expected `devices` or `links`, or intent under `defaults`, `roles`, `racks` or `networks`"


def read_document(root: yaml.Node | None, plan: IntendedFabric) -> None:
    if root is None:
        raise TextError(1, f"it is empty; {_EXPECTED}")
    for name, key, value in _pairs(root, "the inventory", plan):
        if name == "devices":
            _devices(value, plan)
        elif name == "defaults":
            _properties(value, PlannedItem(FABRIC, scope(), "`defaults`"), SHARED, plan)
        elif name in _SCOPES:
            _scopes(value, _SCOPES[name], plan)
        elif name != "links":
            plan.refuse(_line(key), f"unknown key {key.value!r}; {_EXPECTED}")
        elif isinstance(value, yaml.SequenceNode):
            for link in value.value:
                _link(link, plan)
        elif not _is_null(value):
            plan.refuse(_line(value), "`links` must be a list")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag.endswith(":null")) or (isinstance(node, yaml.ScalarNode) and not node.value.strip())


def _pairs(node: yaml.Node, what: str, plan: IntendedFabric) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
    """Each key in lower case, with its node and its value's."""
    if not isinstance(node, yaml.MappingNode):
        if not _is_null(node):
            plan.refuse(_line(node), f"{what} must be a mapping")
        return
    seen: set[str] = set()
    merged: list[yaml.Node] = []
    for key, value in node.value:
        if key.tag.endswith(":merge"):
            merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
        elif not isinstance(key, yaml.ScalarNode):
            plan.refuse(_line(key), f"a key of {what} must be a name")
        elif (name := key.value.strip().lower()) in seen:
            plan.refuse(_line(key), f"{key.value!r} appears twice in {what}")
        else:
            seen.add(name)
            yield name, key, value
    for name, key, value in (pair for other in merged for pair in _pairs(other, what, plan)):
        if name not in seen:
            seen.add(name)
            yield name, key, value


def _devices(node: yaml.Node, plan: IntendedFabric) -> None:
    seen = set()
    for _, label, properties in _pairs(node, "`devices`", plan):
        if (device := plan.device(_line(label), label.value)) is None:
            continue
        if device in seen:
            plan.refuse(_line(label), f"{label.value!r} names an earlier device; case and domain do not count")
            continue
        seen.add(device)
        for port, own in _properties(properties, PlannedItem.of(device), (*OF_DEVICE, "ports"), plan):
            _properties(own, PlannedItem.of(device, port), OF_PORT, plan)


def _scopes(node: yaml.Node, kind: str, plan: IntendedFabric) -> None:
    known = [name for name in SHARED if name != kind] + ["ports"] * (kind == "role")
    for name, key, properties in _pairs(node, f"`{kind}s`", plan):
        if kind == "network" and (name := name.replace("_", "-")) not in NETWORKS:
            plan.refuse(_line(key), f"unknown network {key.value!r}; expected {', '.join(NETWORKS)}")
            continue
        for port, own in _properties(
            properties, PlannedItem(FABRIC, scope(kind, name), f"{kind} {name!r}"), known, plan
        ):
            _properties(
                own, PlannedItem(FABRIC, scope(kind, name, port), f"port {port!r} of role {name!r}"), OF_PORT, plan
            )


def _properties(
    node: yaml.Node, subject: PlannedItem, known: Collection[str], plan: IntendedFabric, prefix: str = ""
) -> list[tuple[str, yaml.Node]]:
    """States them, `roce: {dscp: 26}` as `roce_dscp`, and returns the entries under `ports`."""
    ports = []
    for word, key, value in _pairs(node, subject.label, plan):
        name = prefix + word.replace("-", "_").replace(" ", "_")
        if name == "ports" and name in known:
            ports += [(port.value.strip(), own) for _, port, own in _pairs(value, f"`ports` of {subject.label}", plan)]
        elif isinstance(value, yaml.MappingNode) and any(each.startswith(f"{name}_") for each in known):
            _properties(value, subject, known, plan, f"{name}_")
        elif (name := "roce_mode" if name == "roce" else name) not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]}?" if close else f"expected {', '.join(known)}"
            plan.refuse(_line(key), f"unknown key {key.value!r} in {subject.label}; {hint}")
        elif (text := _text(value, many=name in LISTS)) is None:
            plan.refuse(_line(value), f"`{name}` of {subject.label} must be one value")
        elif text and not _is_null(value):
            plan.state(_line(value), subject, name, text)
    return ports


def _text(node: yaml.Node, *, many: bool) -> str | None:
    items = node.value if many and isinstance(node, yaml.SequenceNode) else [node]
    return ",".join(item.value for item in items) if all(isinstance(item, yaml.ScalarNode) for item in items) else None


def _link(node: yaml.Node, plan: IntendedFabric) -> None:
    items = list(node.value) if isinstance(node, yaml.SequenceNode) else []
    properties = items.pop() if len(items) == 3 and isinstance(items[2], yaml.MappingNode) else None
    ends = [item.value.partition(":") for item in items if isinstance(item, yaml.ScalarNode)]
    if len(items) != 2 or len(ends) != 2 or not all(port.strip() for _, _, port in ends):
        plan.refuse(_line(node), 'a link must be two ends, as in ["leaf1:Ethernet0", "node07:enp26s0np0"]')
        return
    a, b = (plan.device(_line(node), device) for device, _, _ in ends)
    if a and b:
        plan.cable(_line(node), (a, ends[0][2].strip()), (b, ends[1][2].strip()))
        # What is said of one end holds for the link.
        if properties:
            _properties(properties, PlannedItem.of(a, ends[0][2].strip()), OF_LINK, plan)
