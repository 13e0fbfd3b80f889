"""Text files as people save them: any usual encoding and line ending."""

import re

from grayline.runtime.text import TextError, decode

# For an inventory or a list of targets, which may describe every port of a site.
MAX_YAML_VALUES = 5_000_000
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Pasted from a web page or a word processor.
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\0": None, "\x1a": None, "\xa0": " ", "\u202f": " "})


def to_text(content: bytes) -> str:
    if content.startswith(_ARCHIVES):
        raise TextError(1, "this is a spreadsheet or an archive; save the sheet as CSV")
    # Escapes keep two names apart where a replacement character would make them one.
    text = decode(content, "backslashreplace")
    return re.sub(r"\r+\n?", "\n", text.translate(_INVISIBLE))
