"""Keeps secrets out of what is stored for good: a person may paste one, and a device may echo one."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from grayline.model.errors import GraylineError
from grayline.runtime.settings import Secret, Settings

# Replacing anything shorter would garble ordinary words.
_SHORTEST = 8
# What other services hold is known by its form: webhook secrets, Slack's tokens, and JWTs such as Slurm's.
_TOKEN = re.compile(r"whsec_[\w+/=]{24,}|\b(?:xox[a-z]|xapp)-[\w-]{10,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}")


def _secrets_in(value: object) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, msgspec.Struct):
        yield from _secrets_in(msgspec.structs.astuple(value))
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(each)


class Redactor:
    """Knows every secret in the settings that this process could read at its start."""

    def __init__(self, settings: Settings) -> None:
        known = set()
        for secret in _secrets_in(settings):
            with suppress(GraylineError, OSError):
                known.add(secret.reveal())
        self._secrets = sorted((each for each in known if len(each) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return _TOKEN.sub("[secret]", text)
