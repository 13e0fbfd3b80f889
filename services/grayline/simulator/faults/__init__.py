"""The faults that can be injected, by kind."""

from grayline.simulator.faults.base import Fault, Place, Truth
from grayline.simulator.faults.link_down import LinkDown
from grayline.simulator.faults.receiver_backpressure import ReceiverBackpressure
from grayline.simulator.faults.session_down import SessionDown
from grayline.simulator.faults.switch_restart import SwitchRestart
from grayline.simulator.shape import SimulatorError

__all__ = ["KINDS", "Fault", "Place", "Truth", "fault_class"]

_CLASSES: tuple[type[Fault], ...] = (ReceiverBackpressure, LinkDown, SessionDown, SwitchRestart)
KINDS = tuple(fault.kind for fault in _CLASSES)


def fault_class(kind: str) -> type[Fault]:
    if kind not in KINDS:
        raise SimulatorError(f"no fault is called {kind!r}; choose from {', '.join(KINDS)}")
    return _CLASSES[KINDS.index(kind)]
