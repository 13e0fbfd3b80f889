"""Faults inside one machine: its GPUs, drives, PCIe links and sensors, and log lines never seen before."""

import msgspec

from grayline.processor.correlate.case import Docket
from grayline.processor.correlate.fabric import Fabric


class HostDiagnoses(msgspec.Struct):
    def faults(self, fabric: Fabric, docket: Docket) -> None:
        """Runs after outages and link state, and before congestion and GPU performance."""

    def rare_logs(self, fabric: Fabric, docket: Docket) -> None:
        """Runs last, since any other finding may account for a new line."""
