"""The inventory as YAML or JSON."""

from collections.abc import Iterator

import yaml

from grayline.collector.sources.inventory.plan import PROPERTIES, Plan
from grayline.collector.sources.typed_text import TextError


def read_document(root: yaml.Node | None, plan: Plan) -> None:
    if root is None:
        raise TextError(1, "it is empty; expected `devices` or `links`")
    for name, key, value in _pairs(root, "the inventory", plan):
        if name == "devices":
            _devices(value, plan)
        elif name != "links":
            plan.refuse(_line(key), f"unknown key {key.value!r}; expected `devices` or `links`")
        elif isinstance(value, yaml.SequenceNode):
            for link in value.value:
                _link(link, plan)
        elif not _is_null(value):
            plan.refuse(_line(value), "`links` must be a list")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag.endswith(":null")) or (isinstance(node, yaml.ScalarNode) and not node.value.strip())


def _pairs(node: yaml.Node, what: str, plan: Plan) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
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


def _devices(node: yaml.Node, plan: Plan) -> None:
    seen = set()
    for _, label, properties in _pairs(node, "`devices`", plan):
        if (device := plan.device(_line(label), label.value)) is None:
            continue
        if device in seen:
            plan.refuse(_line(label), f"{label.value!r} names an earlier device; case and domain do not count")
            continue
        seen.add(device)
        for name, key, value in _pairs(properties, f"device {device!r}", plan):
            if name not in PROPERTIES:
                known = ", ".join(PROPERTIES)
                plan.refuse(_line(key), f"unknown key {key.value!r} in device {device!r}; expected {known}")
            elif not isinstance(value, yaml.ScalarNode):
                plan.refuse(_line(value), f"`{name}` of device {device!r} must be one value")
            elif not _is_null(value):
                plan.state(_line(value), device, name, value.value)


def _link(node: yaml.Node, plan: Plan) -> None:
    items = node.value if isinstance(node, yaml.SequenceNode) else []
    ends = [item.value.partition(":") for item in items if isinstance(item, yaml.ScalarNode)]
    if len(items) != 2 or len(ends) != 2 or not all(port.strip() for _, _, port in ends):
        plan.refuse(_line(node), 'a link must be two ends, as in ["leaf1:Ethernet0", "node07:enp26s0np0"]')
        return
    a, b = (plan.device(_line(node), device) for device, _, _ in ends)
    if a and b:
        plan.cable(_line(node), (a, ends[0][2].strip()), (b, ends[1][2].strip()))
