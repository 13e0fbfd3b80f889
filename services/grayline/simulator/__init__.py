"""A simulated GPU fabric that speaks the real protocols. The live servers are in `grayline.simulator.live`."""

from grayline.simulator.capture import capture_lines, truth, write_capture
from grayline.simulator.faults import KINDS, Fault, fault_class, kinds_on
from grayline.simulator.model import Simulation
from grayline.simulator.scenarios import SCENARIOS, scenario
from grayline.simulator.shape import EVERYDAY, RESTLESS, Harmless, Naming, Shape, SimulatorError

__all__ = [
    "EVERYDAY",
    "KINDS",
    "RESTLESS",
    "SCENARIOS",
    "Fault",
    "Harmless",
    "Naming",
    "Shape",
    "Simulation",
    "SimulatorError",
    "capture_lines",
    "fault_class",
    "kinds_on",
    "scenario",
    "truth",
    "write_capture",
]
