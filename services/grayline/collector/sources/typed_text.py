"""Text files as people save them: any usual encoding and line ending, and YAML of bounded depth and size."""

import codecs
import json
import re

import yaml

from grayline.model.errors import InputError
from grayline.runtime.settings.document import without_paste_marks

MAX_DEPTH = 32
# Aliases can multiply a small file; this counts what they stand for.
MAX_NODES = 5_000_000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Pasted from a web page or a word processor.
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\0": None, "\x1a": None, "\xa0": " ", "\u202f": " "})


class TextError(InputError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause


def to_text(content: bytes) -> str:
    if content.startswith(_ARCHIVES):
        raise TextError(1, "this is a spreadsheet or an archive; save the sheet as CSV")
    encoding = json.detect_encoding(content[:4])
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        if not encoding.startswith("utf-8") or content.startswith(codecs.BOM_UTF8):
            raise TextError(1, f"the text starts as {encoding.upper()} but is damaged or cut short") from None
        # What a spreadsheet on Windows saves as plain CSV.
        text = content.decode("cp1252", "replace")
    return re.sub(r"\r+\n?", "\n", text.translate(_INVISIBLE))


def compose_yaml(text: str) -> yaml.Node | None:
    """Nodes keep their line and their text: a rack `010` is not the number 8, nor a site `no` false."""
    text = without_paste_marks(text)
    if text.lstrip().startswith(("{", "[")):
        text = text.replace("\t", " ")  # JSON may be indented with tabs; YAML may not
    try:
        _check_size(text)
        documents = [node for node in yaml.compose_all(text, _LOADER) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabbed = "".join(text.split("\n")[line : line + 1]).lstrip(" ").startswith("\t")
        raise TextError(line + 1, "indent with spaces, not tabs" if tabbed else str(error.problem)) from error
    except (yaml.YAMLError, ValueError) as error:
        raise TextError(1, "not YAML or JSON text") from error
    if len(documents) > 1:
        raise TextError(documents[1].start_mark.line + 1, "a second YAML document starts here; join the two")
    return documents[0] if documents else None


def _check_size(text: str) -> None:
    """Before composing, which recurses in C and would crash on deep nesting."""
    nodes, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _LOADER):
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            if event.anchor:
                # Until it ends, an alias of it would stand for itself without end.
                sizes[event.anchor] = MAX_NODES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        if len(opened) > MAX_DEPTH or nodes > MAX_NODES:
            cause = f"nested deeper than {MAX_DEPTH} levels, or over {MAX_NODES} values with its aliases spelt out"
            raise TextError(event.start_mark.line + 1 if event.start_mark else 1, cause)
