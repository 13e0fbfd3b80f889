"""Inside the hosts: GPUs and drives."""

import numpy as np

from grayline.simulator.conditions import Conditions
from grayline.simulator.fabric import Fabric, Floats

_THROTTLE_CELSIUS = 85
_BOOST_MHZ = 1980
_THERMAL_LAG_S = 25
_CHECKPOINT_BYTES_PER_SECOND = 2e9


class Gpus:
    """By host and GPU."""

    def __init__(self, fabric: Fabric, rng: np.random.Generator) -> None:
        self._rng = rng
        self._size = (len(fabric.hosts), fabric.shape.gpus_per_host)
        self._inlet = rng.normal(27, 1, (len(fabric.hosts), 1)) + rng.normal(0, 1.2, self._size)
        self.celsius: Floats = self._inlet.copy()
        self.utilisation: Floats = np.zeros(self._size)
        self.watts: Floats = np.zeros(self._size)
        self.megahertz: Floats = np.zeros(self._size)
        self.nvlink_megabytes: Floats = np.zeros(self._size)

    def slowdown(self, conditions: Conditions) -> Floats:
        """By host: its slowest GPU sets the pace."""
        by_gpu = 1 / self._clock_share() + 0.25 * (1 / np.maximum(conditions.nvlink_share, 0.05) - 1)
        slowest: Floats = by_gpu.max(axis=1)
        return slowest

    def run(self, seconds: float, activity: Floats, conditions: Conditions) -> None:
        busy = np.clip(activity[:, None] * self._rng.normal(0.96, 0.012, self._size), 0, 1)
        # A GPU that waits in a collective spins: it looks fully used, but draws less.
        waiting = activity[:, None] > 0.1
        self.utilisation = 100 * np.where(waiting, np.maximum(busy, self._rng.uniform(0.93, 1, self._size)), busy)
        self.watts = 75 + 590 * busy
        settled = self._inlet + 0.06 * self.watts + conditions.gpu_extra_celsius
        self.celsius += (settled - self.celsius) * -np.expm1(-seconds / _THERMAL_LAG_S)
        self.megahertz = np.where(busy > 0, _BOOST_MHZ * self._clock_share(), 345)
        self.nvlink_megabytes = 180_000 * busy * conditions.nvlink_share

    def _clock_share(self) -> Floats:
        return np.clip(1 - 0.04 * (self.celsius - _THROTTLE_CELSIUS), 0.4, 1)


class Drives:
    """By host and drive."""

    def __init__(self, fabric: Fabric) -> None:
        size = (len(fabric.hosts), fabric.shape.drives_per_host)
        self.written_bytes: Floats = np.zeros(size)
        self.writes: Floats = np.zeros(size)
        self.write_seconds: Floats = np.zeros(size)

    def run(self, seconds: float, writing: Floats, conditions: Conditions) -> None:
        written = (2e6 + _CHECKPOINT_BYTES_PER_SECOND * writing[:, None]) * seconds * conditions.drive_alive
        writes = written / 131_072
        self.written_bytes += written
        self.writes += writes
        self.write_seconds += writes * (8e-5 + 4e-4 * writing[:, None]) * conditions.drive_slowdown
