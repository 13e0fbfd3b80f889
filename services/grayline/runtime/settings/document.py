"""Reads a settings file, remembering the line of every key."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from grayline.model.errors import InputError

Keys = tuple[str | int, ...]
_MERGE = "tag:yaml.org,2002:merge"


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


def without_paste_marks(text: str) -> str:
    """YAML copied from a web page or a chat: its code fence, and no-break spaces where they stand for layout."""
    text = re.sub(r"(?m)^```\w*[ \t]*(?=\r?$)", "", text)
    return re.sub(r"(?m)^[ \xa0-]*(?:[\w.-]+:[ \xa0]+)?", lambda start: start[0].replace("\xa0", " "), text)


def read_document(path: Path) -> Document:
    try:
        raw = path.read_bytes()
        content = without_paste_marks(raw.decode(json.detect_encoding(raw[:4])))
        values = yaml.safe_load(content)
        document = Document(values or {}, {(): str(path)})
        _note_origins(yaml.compose(content, yaml.SafeLoader), (), path, document.origins)
    except OSError as error:
        raise InputError(f"cannot read the settings file {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # Not str(error): it quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}{advice}") from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise InputError(f"{path}: not UTF-8 or UTF-16 text") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply, or an alias refers to itself") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(document.values, dict):
        raise InputError(f"{path}: expected sections such as `kafka:` at the top level")
    return document


def _note_origins(node: yaml.Node | None, keys: Keys, path: Path, origins: dict[Keys, str]) -> None:
    children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
    if isinstance(node, yaml.MappingNode):
        children = [(key.value, key, value) for key, value in node.value if key.tag != _MERGE]
    elif isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    for name, start, value in children:
        child, origin = (*keys, name), f"{path}:{start.start_mark.line + 1}"
        if child in origins:
            raise InputError(f"{origin}: {dotted(child)} is set twice, first at {origins[child]}")
        origins[child] = origin
        _note_origins(value, child, path, origins)
