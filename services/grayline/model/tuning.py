"""The timings and limits of detection: the `detection` section of the settings."""

from typing import Annotated

import msgspec

Seconds = Annotated[int, msgspec.Meta(ge=0, le=86_400)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]


class Tuning(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # How far out of time order a capture's lines may be.
    lateness_seconds: Seconds = 10
    # How long a tick waits for a collector that sends nothing.
    collector_timeout_seconds: Annotated[int, msgspec.Meta(ge=10, le=3600)] = 30
    # How long a finding waits for the rest of its storm before it becomes an incident.
    hold_down_seconds: Seconds = 10
    # How long a fault must be measured as healthy before its incident resolves.
    resolve_seconds: Seconds = 120
    # A relapse within this time reopens the incident.
    reopen_seconds: Seconds = 900
    # The share of time paused, and of packets marked, above which a port is anomalous. An anomaly is not a page.
    pause_share: Share = 0.01
    ecn_share: Share = 0.05

    @property
    def run_on_seconds(self) -> int:
        """How far time runs on past the end of a capture, so that what it holds is published."""
        return self.lateness_seconds + self.hold_down_seconds
