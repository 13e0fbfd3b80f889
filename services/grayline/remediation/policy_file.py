"""Follows the policy file, so that a revoked approver or a return to dry run needs no restart."""

from pathlib import Path

from grayline.model.errors import InputError
from grayline.remediation.policy import Policy, parse_policy


class PolicyFile:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._loaded: tuple[str, Policy] | None = None

    def read(self) -> Policy | None:
        """The policy as the file has it now, or None if no file is configured. Raises if it is unusable."""
        if self._path is None:
            return None
        try:
            text = self._path.read_text(encoding="utf-8")
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot read the policy {self._path}: {error}") from None
        if self._loaded is None or self._loaded[0] != text:
            self._loaded = text, parse_policy(text, str(self._path))
        return self._loaded[1]
