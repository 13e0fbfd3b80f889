"""Reports a training loop's step time, or a service's latency, to a collector's OTLP receiver.

    from grayline import steps
    for batch in steps.timed(loader): ...

It uses the standard library alone, so this one file can be copied into an image. The loop only appends to a bounded
queue: a background thread sends, and no failure of it reaches the caller.
"""

from __future__ import annotations

import json
import logging
import math
import os
import socket
import statistics
import threading
import time
import urllib.request
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

__all__ = ["Reporter", "report", "timed", "timing"]

_Item = TypeVar("_Item")
_TIMEOUT_SECONDS = 5
log = logging.getLogger("grayline.steps")


class Reporter:
    """Arguments left out come from the environment. Without a URL or a job, or on any rank but 0, it does nothing."""

    def __init__(
        self, url: str | None = None, *, job: str | None = None, token: str | None = None, every_seconds: float = 5
    ) -> None:
        self._url = url or _variable("GRAYLINE_STEPS_URL")
        self._job = str(job or _variable("GRAYLINE_STEPS_JOB", "SLURM_JOB_ID"))
        self._token = token or _variable("GRAYLINE_STEPS_TOKEN")
        self._every = every_seconds
        self._durations: deque[float] = deque(maxlen=4096)
        self._closed = threading.Event()
        # The process that the sender runs in: a thread does not survive a fork.
        self._process = 0
        self._complained = False
        if self._url and not self._job:
            log.warning("steps are not reported: neither GRAYLINE_STEPS_JOB nor SLURM_JOB_ID is set")
        if not self._job or _variable("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID") not in ("", "0"):
            self._url = ""

    def report(self, seconds: float) -> None:
        """One step, or one request, took this long."""
        with suppress(Exception):
            if self._url and 0 < (duration := float(seconds)) < math.inf:
                self._durations.append(duration)
                if self._process != os.getpid():
                    self._process = os.getpid()
                    threading.Thread(target=self._keep_sending, name="grayline-steps", daemon=True).start()

    def timed(self, batches: Iterable[_Item]) -> Iterator[_Item]:
        """Yields each batch, and takes the time from one to the next, loading included, as a step."""
        started = time.perf_counter()
        for batch in batches:
            yield batch
            now = time.perf_counter()
            self.report(now - started)
            started = now

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Reports how long its block took, unless that raises."""
        started = time.perf_counter()
        yield
        self.report(time.perf_counter() - started)

    def close(self) -> None:
        """Stops reporting, without waiting."""
        self._url = ""
        self._closed.set()

    def _keep_sending(self) -> None:
        typical = None
        while not self._closed.wait(self._every):
            try:
                fresh = [self._durations.popleft() for _ in range(len(self._durations))]
                # Repeated while a long step runs, as a gauge that is scraped would be.
                typical = statistics.median(fresh) if fresh else typical
                if typical is not None:
                    self._send(typical)
                self._complained = False
            except Exception as error:
                if not (self._complained or self._closed.is_set()):
                    # A ValueError can quote the header that holds the token.
                    cause = error if isinstance(error, OSError) else type(error).__name__
                    log.warning("cannot report steps; will keep trying: %s", cause)
                self._complained = True

    def _send(self, seconds: float) -> None:
        point = {"attributes": [_pair("job_id", self._job)], "timeUnixNano": str(time.time_ns()), "asDouble": seconds}
        resource = {
            "resource": {"attributes": [_pair("host.name", _variable("NODE_NAME") or socket.gethostname())]},
            "scopeMetrics": [{"metrics": [{"name": "training_step_seconds", "gauge": {"dataPoints": [point]}}]}],
        }
        request = urllib.request.Request(
            self._url.rstrip("/").removesuffix("/v1/metrics") + "/v1/metrics",
            json.dumps({"resourceMetrics": [resource]}).encode(),
            {"Content-Type": "application/json"},
        )
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        # A job's proxy is for the outside world.
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=_TIMEOUT_SECONDS).close()


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _pair(key: str, value: str) -> dict[str, object]:
    return {"key": key, "value": {"stringValue": value}}


_default: list[Reporter] = []


def _reporter() -> Reporter:
    """Made at first use, since a launcher may set the rank after this module is imported."""
    if not _default:
        _default.append(Reporter())
    return _default[0]


def report(seconds: float) -> None:
    _reporter().report(seconds)


def timed(batches: Iterable[_Item]) -> Iterator[_Item]:
    return _reporter().timed(batches)


@contextmanager
def timing() -> Iterator[None]:
    with _reporter().timing():
        yield
