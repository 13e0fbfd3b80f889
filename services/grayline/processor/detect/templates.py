"""Reduces a log line to its constant words, so that lines from one print statement compare equal."""

import re
from functools import lru_cache

from grayline.processor.detect.signatures import SHAPES_REMEMBERED

MAX_WORDS = 24
MAX_PROGRAM = 32
# Shortening numbers first lets lines that differ only in hexadecimal share a cache entry.
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_NUMBER_TAIL = re.compile(rb"0[0a-fx]+")
_QUOTED = re.compile(r""""[^"]{0,200}"|(?<!\w)'[^']{0,200}'|`[^`']{0,200}[`']""")
_TOKEN = re.compile(r"[^\s,;(){}<>|]+")
_WORD = re.compile(r"[a-z][a-z_'-]{1,39}")
_HEXADECIMAL = re.compile(r"[a-f-]+")
_PUNCTUATION = ":.!?*[]#-'\""
# The word after one of these is somebody's name.
_NAMING = frozenset({"user", "comm", "task", "process", "unit", "container", "pod", "volume", "host", "name"})
_CALENDAR = frozenset(
    "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
)


def template_of(program: str, message: str) -> str:
    """The program, then the words that are left without numbers, ids, addresses, paths, values and quoted text."""
    return _template(program, _NUMBER_TAIL.sub(b"0", message.encode(errors="replace").translate(_DIGITS_TO_ZERO)))


@lru_cache(SHAPES_REMEMBERED)
def _template(program: str, shape: bytes) -> str:
    words, is_name = [_program_word(program)], False
    for word, names_next in map(_word, _TOKEN.findall(_QUOTED.sub(" 0 ", shape.decode()).lower().replace("i/o", "io"))):
        if is_name:
            is_name = False
        elif word:
            words.append(word)
            is_name = names_next
            if len(words) > MAX_WORDS:
                break
    return " ".join(words)


@lru_cache(SHAPES_REMEMBERED)
def _program_word(program: str) -> str:
    return re.sub(r"[\d\s]", "", program.rpartition("/")[2].partition("@")[0].lower())[:MAX_PROGRAM] or "-"


@lru_cache(SHAPES_REMEMBERED)
def _word(token: str) -> tuple[str, bool]:
    """The constant word in a token, or nothing; and whether the next token is a name."""
    word = token.partition("=")[0].strip(_PUNCTUATION)
    if word.startswith("%"):
        # A Cisco mnemonic has its severity inside.
        word = word[1:].replace("-0-", "-")[-40:]
    if not _WORD.fullmatch(word) or word in _CALENDAR or _HEXADECIMAL.fullmatch(word):
        return "", False
    return word, word in _NAMING and "=" not in token
