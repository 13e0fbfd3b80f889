"""A setting that must never reach a log or a terminal."""

from pathlib import Path

from grayline.model.errors import InputError


class Secret:
    """Written as text, or as `{file: PATH}`.

    A file is read at each use, so it can be rotated, and a service needs only the files of the secrets it uses.
    """

    __slots__ = ("_source",)

    def __init__(self, source: str | Path) -> None:
        if source == "":
            raise ValueError("a secret cannot be empty")
        self._source = source

    def reveal(self) -> str:
        if isinstance(self._source, str):
            return self._source
        try:
            text = self._source.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise InputError(f"cannot read the secret in {self._source}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"the secret in {self._source} is not UTF-8 text") from None
        if not text:
            raise InputError(f"the secret in {self._source} is empty")
        return text

    def as_setting(self) -> str | dict[str, str]:
        """What a settings file would say."""
        return self._source if isinstance(self._source, str) else {"file": str(self._source)}

    def __repr__(self) -> str:
        return "<secret>"


def required(secret: Secret | None, key: str) -> Secret:
    """The secret of the setting `key`, checked to be readable."""
    if secret is None:
        raise InputError(f"{key} is not set; give it in the settings file or as {variable_for(key)}")
    secret.reveal()
    return secret


def variable_for(key: str) -> str:
    return "GRAYLINE_" + key.upper().replace(".", "__")
