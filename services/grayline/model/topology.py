"""The fabric as the correlator resolved it, for services that need a view of it."""

import msgspec

from grayline.model.facts import Job
from grayline.model.names import Place


class PortView(msgspec.Struct, frozen=True):
    """A null is something that is not known."""

    name: str
    peer: Place | None = None
    up: bool | None = None
    enabled: bool | None = None
    session_up: bool | None = None
    speed: float | None = None


class DeviceView(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    # `host`, `leaf`, `spine`, what the inventory says, or empty.
    role: str = ""
    # Hops from the nearest host; null where no host is known. A port whose peer has a higher tier is an uplink.
    tier: int | None = None
    os: str = ""
    site: str = ""
    plane: str = ""
    rack: str = ""
    rail: str = ""
    # False for a device that has gone silent or is known only from its neighbours: do not trust its ports' states.
    reporting: bool = False
    ports: list[PortView] = []


class TopologyEvent(msgspec.Struct, frozen=True):
    """The new state of one device or job. With neither, it says that everything up to `tick` has been sent."""

    tick: int
    device: DeviceView | None = None
    job: Job | None = None

    @property
    def key(self) -> str:
        """The key on the compacted topic."""
        if self.device is not None:
            return f"device/{self.device.name}"
        return "tick" if self.job is None else f"job/{self.job.id}"


class TopologyView:
    """The current fabric, built by applying the topic's events in order."""

    def __init__(self) -> None:
        self.tick = 0
        self.devices: dict[str, DeviceView] = {}
        self.jobs: dict[str, Job] = {}

    def apply(self, event: TopologyEvent) -> None:
        if event.device is not None:
            self.devices[event.device.name] = event.device
        elif event.job is None:
            # Not a maximum: a correlator that resumes from a checkpoint sends old states again, and they are stale.
            self.tick = event.tick
        elif event.job.state == "running":
            self.jobs[event.job.id] = event.job
        else:
            self.jobs.pop(event.job.id, None)

    def port(self, place: Place) -> PortView | None:
        device = self.devices.get(place.device)
        return next((port for port in device.ports if port.name == place.component), None) if device else None
