"""Reads a settings file, remembering the line of every key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from grayline.model.errors import InputError
from grayline.runtime.text import TextError
from grayline.runtime.yaml_text import compose_yaml, construct_yaml, line_of, yaml_source

Keys = tuple[str | int, ...]
_MERGE, _NULL = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:null"


@dataclass
class Document:
    """Settings before they are checked."""

    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[Keys, str] = field(default_factory=dict)

    def error(self, keys: Keys, problem: str) -> InputError:
        known = (keys[:length] for length in range(len(keys), -1, -1) if keys[:length] in self.origins)
        return InputError(f"{self.origins.get(next(known, ()), 'settings')}: {problem}")


def dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def compose_settings(content: bytes | str) -> yaml.Node | None:
    """Also refuses the ways in which YAML takes an unquoted secret for something else, before a message can name it."""
    root, lines = compose_yaml(content), yaml_source(content).splitlines()

    def rest_of_line(mark: Any) -> str:
        return "".join(lines[mark.line : mark.line + 1])[mark.column :].lstrip()

    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            waiting += (value for _, value in node.value)
            for key, empty in (pair for pair in node.value if pair[1].tag == _NULL and pair[1].value == ""):
                if rest_of_line(empty.start_mark).startswith("&"):
                    raise TextError(line_of(key), "a value starts with &, which marks an anchor; put it in quotes")
                if node.flow_style and not rest_of_line(key.end_mark).startswith(":"):
                    advice = "put a space after each colon, and quotes around text that holds a comma or a brace"
                    raise TextError(line_of(key), f"an entry between braces has no value; {advice}")
    return root


def read_document(path: Path) -> Document:
    document = Document(origins={(): str(path)})
    try:
        root = compose_settings(path.read_bytes())
        _note_origins(root, (), path, document.origins)
        document.values = construct_yaml(root) or {}
    except OSError as error:
        raise InputError(f"cannot read the settings file {path}: {error.strerror}") from None
    except TextError as error:
        raise InputError(f"{path}:{error.line}: {error.cause}") from None
    if not isinstance(document.values, dict):
        raise InputError(f"{path}: expected sections such as `kafka:` at the top level")
    return document


def _note_origins(node: yaml.Node | None, keys: Keys, path: Path, origins: dict[Keys, str]) -> None:
    children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
    if isinstance(node, yaml.MappingNode):
        children = [
            (key.value, key, value)
            for key, value in node.value
            if key.tag != _MERGE and isinstance(key, yaml.ScalarNode)
        ]
    elif isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    for name, start, value in children:
        child, origin = (*keys, name), f"{path}:{line_of(start)}"
        if child in origins:
            raise InputError(f"{origin}: {dotted(child)} is set twice, first at {origins[child]}")
        origins[child] = origin
        _note_origins(value, child, path, origins)
