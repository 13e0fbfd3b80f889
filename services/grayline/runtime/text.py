"""Turns the bytes of a file into text."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain

import chardet

from grayline.model.errors import InputError

# What editors, shells and spreadsheets write. With more to choose from, a short file would often be misread.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")
# UTF-8 that nobody types in Windows-1252: a Western accent or sign, a dash or quote, a byte-order mark, an Eastern
# European letter within a word, or two letters of another script.
_PLAINLY_UTF8 = re.compile(
    rb"(?:[\xc2\xc3]|\xe2\x80|[a-z][\xc4\xc5])[\x80-\xbf]|\xef\xbb\xbf|(?:[\xce-\xef][\x80-\xbf]{1,2}){2}"
)


class TextError(InputError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause


def decode(content: bytes, errors: str = "replace") -> str:
    """For a file that a person saved. Takes Unicode, with or without a byte-order mark, and Windows-1252.

    Raises TextError for one that is partly UTF-8 and partly not, since either reading would garble some of it.
    """
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
    # It names no encoding for single-byte text with many control codes, such as the padding at the end of a file.
    encoding = codecs.lookup(found["encoding"] or "cp1252").name
    if encoding == "cp1252" and (utf8 := _PLAINLY_UTF8.search(content)):
        line = content.count(b"\n", 0, utf8.start()) + 1
        raise TextError(line, "this line is UTF-8, but other text in the file is not; save all of it as UTF-8")
    return content.decode(encoding, errors)


def decode_stream(chunks: Iterator[bytes]) -> Iterator[str]:
    """For what a program wrote, which is Unicode. `decode` would take UTF-8 with one damaged byte for Windows-1252."""
    first = next(chunks, b"")
    return codecs.iterdecode(chain([first], chunks), json.detect_encoding(first), "replace")
