"""Times and syslog lines."""

from datetime import UTC, datetime, timedelta

from grayline.simulator.logs import LogLine
from grayline.simulator.model import Simulation

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_KERNEL, _DAEMON = 0, 3


def rfc3339(time: int) -> str:
    return (_EPOCH + timedelta(milliseconds=time)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def syslog_line(simulation: Simulation, line: LogLine) -> str:
    """Hosts send RFC 3164, Cumulus rsyslog's forwarding format, and SONiC a layout of its own."""
    device = simulation.fabric.devices[line.device]
    stamp = _EPOCH + timedelta(milliseconds=simulation.clock_of(device, line.time))
    kernel = line.program == "kernel"
    priority = 8 * (_KERNEL if kernel else _DAEMON) + line.severity
    tag = "kernel:" if kernel else f"{line.program}[{sum(line.program.encode()) + line.device}]:"
    if device.role == "host":
        header = f"{_MONTHS[stamp.month - 1]} {stamp.day:2d} {stamp:%H:%M:%S} {device.name}"
    else:
        header = f"{stamp.isoformat(timespec='microseconds')} {device.name}"
        if simulation.fabric.shape.family == "sonic":
            header += f" {line.severity.name}"
    return f"<{priority}>{header} {tag} {line.message}"
