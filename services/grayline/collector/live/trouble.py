"""Keeps a target that stays broken from filling the log or being hammered."""

import logging
import random
import time

log = logging.getLogger(__name__)
_REMIND_SECONDS = 300
_LONGEST_WAIT_SECONDS = 30


class Trouble:
    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._failures = 0
        self._remind_at = 0.0

    def failed(self, cause: str) -> None:
        self._failures += 1
        if time.monotonic() >= self._remind_at:
            self._remind_at = time.monotonic() + _REMIND_SECONDS
            # As a repr, because a cause can quote the device.
            log.warning("%s: %r (failure %d)", self._subject, cause[:400], self._failures)

    def recovered(self) -> None:
        if self._failures:
            log.info("%s: working again after %d failure(s)", self._subject, self._failures)
            self._failures, self._remind_at = 0, 0.0

    def wait_seconds(self) -> float:
        """Doubles with each failure; spread, so that targets that failed together do not return together."""
        return min(2.0 ** min(self._failures - 1, 10), _LONGEST_WAIT_SECONDS) * random.uniform(0.5, 1)
