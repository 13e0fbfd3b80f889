"""The inventory, as YAML or JSON: what each device is for, and how it should be cabled."""

import codecs
from collections.abc import Iterator

import yaml

from grayline.collector.sources.base import UNTIMED, DecodeError, Fact, Sink
from grayline.model.facts import Attribute, Neighbour
from grayline.model.names import device_name

_PROPERTIES = ("role", "os", "asn", "site", "plane", "rack", "rail")
_KEYWORDS = ("role", "os")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class InventoryError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"inventory line {line}: {cause}")
        self.line = line
        self.cause = cause


class InventoryDecoder:
    def __init__(self, device: str) -> None:
        """An inventory speaks of other devices than its target."""

    def decode(self, payload: bytes, time: int, sink: Sink) -> None:
        facts, errors = read_inventory(payload)
        sink.facts(facts)
        if errors:
            raise DecodeError(str(errors[0]), partial=bool(facts))


def read_inventory(content: bytes) -> tuple[list[Fact], list[InventoryError]]:
    """Everything that could be read, and what is wrong with the rest."""
    reader = _Reader()
    try:
        reader.read(_compose(content))
    except InventoryError as error:
        reader.errors.append(error)
    return reader.facts, reader.errors


def _compose(content: bytes) -> yaml.Node | None:
    """Nodes keep their line and their text: a rack `010` is not the number 8, nor a site `no` false."""
    try:
        text = content.decode(
            "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        raise InventoryError(content.count(b"\n", 0, error.start) + 1, "the text is not UTF-8") from error
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs; YAML may not
    try:
        node: yaml.Node | None = yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabbed = "".join(text.split("\n")[line : line + 1]).lstrip(" ").startswith("\t")
        raise InventoryError(line + 1, "indent with spaces, not tabs" if tabbed else str(error.problem)) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InventoryError(1, "not YAML or JSON text") from error
    return node


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag.endswith(":null"))


class _Reader:
    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.errors: list[InventoryError] = []
        self._cables: dict[tuple[str, str], tuple[str, str]] = {}

    def read(self, root: yaml.Node | None) -> None:
        if root is None:
            raise InventoryError(1, "it is empty; expected `devices` or `links`")
        for key, value in self._pairs(root, "the inventory"):
            if key.value == "devices":
                self._devices(value)
            elif key.value != "links":
                self._refuse(key, f"unknown key {key.value!r}; expected `devices` or `links`")
            elif isinstance(value, yaml.SequenceNode):
                for link in value.value:
                    self._link(link)
            elif not _is_null(value):
                self._refuse(value, "`links` must be a list")

    def _refuse(self, node: yaml.Node, cause: str) -> None:
        self.errors.append(InventoryError(node.start_mark.line + 1, cause))

    def _pairs(self, node: yaml.Node, what: str, depth: int = 0) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode) or depth > 8:
            if not _is_null(node):
                self._refuse(node, f"{what} must be a mapping")
            return
        seen: set[str] = set()
        merged: list[yaml.Node] = []
        for key, value in node.value:
            if key.tag.endswith(":merge"):
                merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
            elif not isinstance(key, yaml.ScalarNode):
                self._refuse(key, f"a key of {what} must be a name")
            elif key.value in seen:
                self._refuse(key, f"{key.value!r} appears twice in {what}")
            else:
                seen.add(key.value)
                yield key, value
        for key, value in (pair for other in merged for pair in self._pairs(other, what, depth + 1)):
            if key.value not in seen:
                seen.add(key.value)
                yield key, value

    def _devices(self, node: yaml.Node) -> None:
        seen = set()
        for name, properties in self._pairs(node, "`devices`"):
            device = device_name(name.value)
            if not device or device in seen:
                self._refuse(name, f"{name.value!r} is empty or names an earlier device; case and domain do not count")
                continue
            seen.add(device)
            for key, value in self._pairs(properties, f"device {device!r}"):
                self._property(device, key, value)

    def _property(self, device: str, key: yaml.Node, value: yaml.Node) -> None:
        if key.value not in _PROPERTIES:
            self._refuse(key, f"unknown key {key.value!r} in device {device!r}; expected {', '.join(_PROPERTIES)}")
        elif not isinstance(value, yaml.ScalarNode):
            self._refuse(value, f"`{key.value}` of device {device!r} must be one value")
        elif _is_null(value):
            return
        elif key.value == "asn" and not value.value.isdecimal():
            self._refuse(value, f"`asn` of device {device!r} must be a whole number")
        else:
            text = value.value.strip().lower() if key.value in _KEYWORDS else value.value
            self.facts.append(Attribute(UNTIMED, device, "", key.value, text))

    def _link(self, node: yaml.Node) -> None:
        items = node.value if isinstance(node, yaml.SequenceNode) else []
        texts = [item.value.partition(":") for item in items if isinstance(item, yaml.ScalarNode)]
        ends = [(device_name(device), port.strip()) for device, _, port in texts]
        if len(items) != 2 or len(ends) != 2 or not all(map(all, ends)) or ends[0] == ends[1]:
            self._refuse(node, 'a link must be two ends, as in ["leaf1:Ethernet0", "node07:enp26s0np0"]')
            return
        ways = [(ends[0], ends[1]), (ends[1], ends[0])]
        for near, far in ways:
            if self._cables.get(near, far) != far:
                self._refuse(node, f"{':'.join(near)!r} is already cabled to {':'.join(self._cables[near])!r}")
                return
        self._cables.update(ways)
        self.facts += [Neighbour(UNTIMED, *near, *far, planned=True) for near, far in ways]
