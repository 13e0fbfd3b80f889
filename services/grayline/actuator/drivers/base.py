"""What the actuator needs from a platform."""

from typing import Protocol

from grayline.model.changes import Edit
from grayline.model.errors import GraylineError


class DeviceError(GraylineError):
    """A read or write failed. Unless the device `answered`, a write may still take effect later."""

    def __init__(self, message: str, *, answered: bool) -> None:
        super().__init__(message)
        self.answered = answered


class Driver(Protocol):
    """Speaks to one device. Each call makes one attempt, and raises `DeviceError` if it fails."""

    def supports(self, edit: Edit) -> bool: ...

    async def read(self, edit: Edit) -> str:
        """The setting's configured value, spelt as in `edit`."""

    async def write(self, edit: Edit) -> None:
        """Sets `edit.after`, and touches nothing else."""
