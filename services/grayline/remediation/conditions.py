"""Finds conditions that CEL runs without complaint but that can never match, and so would let a denial pass."""

import re
from collections.abc import Collection

from grayline.model.changes import ACTION_KINDS, Risk
from grayline.model.kinds import Kind, Severity

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\'"""
_LITERAL = rf"{_STRING}|-?\d[\d.]*|true\b|false\b"
_FIELD = re.compile(r"(?<![\w.])(incident|device|peer|port)\s*\.\s*(\w+)\b(?!\s*\()")
# A string matches by itself first, so that nothing inside one is taken for a comparison.
_COMPARISON = re.compile(
    rf"{_STRING}|(?<![\w.])([a-z_.]+)\s*([=!<>]=|[<>]|\sin\b)\s*({_LITERAL}|\[(?:{_LITERAL}|[\s,])*+\])(?!\s*[+.\[])"
)
_WORDS: dict[str, Collection[str]] = {
    "action": ACTION_KINDS,
    "risk": list(Risk),
    "incident.kind": list(Kind),
    "incident.severity": list(Severity),
    "port.kind": ("fabric", "host", "unknown"),
}


def check_condition(condition: str, facts: dict[str, object]) -> None:
    """`facts` has an example of everything that a condition can see, by dotted name. Raises ValueError."""
    for group, field in _FIELD.findall(re.sub(_STRING, "", condition)):
        if f"{group}.{field}" not in facts:
            raise ValueError(f"reads {group}.{field}, which does not exist")
    for name, operator, literals in _COMPARISON.findall(condition):
        if name in _WORDS and operator[0] in "<>":
            raise ValueError(f"compares {name} by its spelling; list the values with `in`")
        for literal in re.findall(_LITERAL, literals) if name in facts else ():
            _check_literal(name, literal, facts[name])


def _check_literal(name: str, literal: str, example: object) -> None:
    quoted = literal[0] in "\"'"
    if isinstance(example, str) and not quoted:
        raise ValueError(f'compares {name}, which is text, with {literal}; write "{literal}"')
    if quoted and not isinstance(example, str):
        raise ValueError(f"compares {name}, which is not text, with {literal}")
    if name in _WORDS and literal[1:-1] not in ("", *_WORDS[name]):
        raise ValueError(f"compares {name} with {literal}, but it is one of {', '.join(_WORDS[name])}")
