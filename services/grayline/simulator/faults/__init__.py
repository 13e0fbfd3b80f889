"""The faults that can be injected, by kind."""

from grayline.simulator.faults import congestion, gpus, hardware, jobs, links, rare_log, routing
from grayline.simulator.faults.base import Fault, Place, Truth
from grayline.simulator.shape import Shape, SimulatorError

__all__ = ["KINDS", "Fault", "Place", "Truth", "fault_class", "kinds_on"]

_CLASSES: tuple[type[Fault], ...] = (
    congestion.ReceiverBackpressure,
    links.LinkDown,
    routing.SessionDown,
    routing.SwitchRestart,
    congestion.PfcStorm,
    congestion.EcnHotspot,
    congestion.BufferExhaustion,
    routing.EcmpImbalance,
    routing.TrafficShift,
    links.LinkDegraded,
    links.LinkFlap,
    links.SpeedDegraded,
    links.MtuMismatch,
    links.QosMismatch,
    links.MiswiredRail,
    gpus.NvlinkDegraded,
    gpus.GpuThermal,
    gpus.GpuFault,
    hardware.NvmeFault,
    hardware.SsdWear,
    hardware.PcieError,
    hardware.HostHardware,
    hardware.VersionDrift,
    hardware.StorageHealth,
    rare_log.RareLog,
    jobs.JobSlowdown,
    jobs.JobStalled,
    jobs.JobFailed,
    routing.TelemetryGap,
)
KINDS = tuple(fault.kind for fault in _CLASSES)


def kinds_on(shape: Shape) -> tuple[str, ...]:
    """The kinds that can be observed on such a fabric."""
    return tuple(fault.kind for fault in _CLASSES if fault.variants_on(shape))


def fault_class(kind: str) -> type[Fault]:
    if kind not in KINDS:
        raise SimulatorError(f"no fault is called {kind!r}; choose from {', '.join(KINDS)}")
    return _CLASSES[KINDS.index(kind)]
