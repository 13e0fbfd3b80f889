"""The one reader of the YAML that users write. It bounds depth and size, and its errors never quote a value."""

import re
from typing import Any

import yaml

from grayline.runtime.text import TextError, decode

MAX_DEPTH = 32
# Aliases can multiply a small file; this counts what they stand for. Settings for 10,000 switches hold about 120,000.
MAX_VALUES = 500_000
# A long text counts as several values.
_CHARACTERS_PER_VALUE = 256
_STANDARD_TAG = "tag:yaml.org,2002:"
_QUOTE_IT = "if it is text, put it in quotes"


def load_yaml(content: bytes | str) -> Any:
    """What the document holds, or None if it is empty. Raises TextError."""
    return construct_yaml(compose_yaml(content))


def compose_yaml(content: bytes | str, max_values: int = MAX_VALUES) -> yaml.Node | None:
    """Nodes keep their line and their text: a rack `010` is not the number 8, nor a site `no` false."""
    text = yaml_source(content)
    try:
        _check_events(text, max_values)
        documents = [node for node in yaml.compose_all(text, yaml.CSafeLoader) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        # libyaml's problems are fixed sentences, unlike those of PyYAML's own parser. str(error) quotes the line.
        line = error.problem_mark.line if error.problem_mark else 0
        tabbed = "".join(text.split("\n")[line : line + 1]).lstrip(" ").startswith("\t")
        cause = "indent with spaces, not tabs" if tabbed else error.problem
        raise TextError(line + 1, f"not valid YAML: {cause}") from None
    except (yaml.YAMLError, ValueError):
        raise TextError(1, "not YAML or JSON text") from None
    if len(documents) > 1:
        raise TextError(line_of(documents[1]), "a second YAML document starts here; join the two")
    return documents[0] if documents else None


def construct_yaml(node: yaml.Node | None) -> Any:
    return None if node is None else _Constructor().construct_document(node)


def yaml_source(content: bytes | str) -> str:
    """Without what a web page or a chat adds: a code fence, and no-break spaces where they stand for layout."""
    try:
        text = content if isinstance(content, str) else decode(content, "strict")
    except UnicodeDecodeError:
        raise TextError(1, "not UTF-8, UTF-16 or Windows-1252 text") from None
    text = re.sub(r"(?m)^```\w*[ \t]*(?=\r?$)", "", text)
    text = re.sub(r"(?m)^[ \xa0-]*(?:[\w.-]+:[ \xa0]+)?", lambda start: start[0].replace("\xa0", " "), text)
    # JSON may be indented with tabs; YAML may not.
    return text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text


def line_of(part: yaml.Node | yaml.Event) -> int:
    return int(part.start_mark.line) + 1 if part.start_mark else 1


def _check_events(text: str, max_values: int) -> None:
    """Before composing, which recurses in C and would crash on deep nesting."""
    values, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise TextError(line_of(event), f"a value starts with *, but no anchor has that name; {_QUOTE_IT}")
            values += sizes[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            values += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            values += 1
            # Until it ends, an alias of it would stand for itself without end.
            sizes[event.anchor] = max_values
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        if len(opened) > MAX_DEPTH or values > max_values:
            cause = f"nested deeper than {MAX_DEPTH} levels, or over {max_values} values with its aliases spelt out"
            raise TextError(line_of(event), cause)


class _Constructor(yaml.constructor.SafeConstructor):
    def __init__(self) -> None:
        super().__init__()
        self._checked: set[yaml.Node] = set()

    def construct_document(self, node: yaml.Node) -> Any:
        try:
            return super().construct_document(node)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise TextError(line, f"not valid YAML: a key, a merge or a tag does not fit; {_QUOTE_IT}") from None

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if not node.tag.startswith(_STANDARD_TAG):
            raise TextError(line_of(node), f"a value starts with !, which marks a YAML tag; {_QUOTE_IT}")
        # YAML 1.1 reads an unquoted 22:00 as a number in base 60.
        if node.tag == f"{_STANDARD_TAG}int" and ":" in node.value:
            return node.value
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):
            raise TextError(line_of(node), f"not a valid date, number or truth value; {_QUOTE_IT}") from None

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """YAML lets a repeated key win silently, which would hide a second `dry_run` from a reviewer."""
        # Once flattened, a mapping repeats the keys that it overrides.
        if node not in self._checked:
            self._checked.add(node)
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if key.value in seen:
                        raise TextError(line_of(key), f"{key.value} is given twice")
                    seen.add(key.value)
        super().flatten_mapping(node)
