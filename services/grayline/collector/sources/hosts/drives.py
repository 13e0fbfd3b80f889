"""An NVMe drive's health log, from `smartctl -j` or `nvme smart-log -o json`."""

import re
from typing import Any

from grayline.collector.sources.base import DecodeError
from grayline.collector.sources.readings import Readings, ToolDecoder
from grayline.collector.sources.rules import number
from grayline.collector.sources.text import first_object, json_of, objects, sections

_CONTROLLER = re.compile(r"nvme\d+")
# nvme-cli subtracts the same whole number for its own Celsius reading.
_KELVIN = 273
# Each metric with its scale, then smartctl's name and nvme-cli's.
_FIELDS = (
    ("drive_wear", 0.01, "percentage_used", "percent_used"),
    ("drive_spare", 0.01, "available_spare", "avail_spare"),
    ("drive_spare_threshold", 0.01, "available_spare_threshold", "spare_thresh"),
    ("drive_media_errors", 1, "media_errors", "media_errors"),
    ("drive_error_log_entries", 1, "num_err_log_entries", "num_err_log_entries"),
)


def _drive(path: str) -> str:
    found = _CONTROLLER.search(path)
    return found[0] if found else path.rpartition("/")[2]


def _read_health(readings: Readings, drive: str, log: dict[str, Any]) -> None:
    warning = log.get("critical_warning")
    if isinstance(warning, dict):
        warning = warning.get("value")
    if isinstance(warning, str) and re.fullmatch(r"0x[0-9a-fA-F]{1,2}", warning):
        warning = int(warning, 16)
    readings.add(drive, "drive_critical_warning", warning)
    for metric, scale, name, other_name in _FIELDS:
        value = log.get(name, log.get(other_name))
        readings.add(drive, metric, value.rstrip("%") if isinstance(value, str) else value, scale)


class SmartctlDecoder(ToolDecoder):
    expected = "the output of `smartctl -j`"

    def read(self, payload: bytes, readings: Readings) -> None:
        unread = []
        for named, text in sections(payload):
            for report in objects(json_of(text)):
                drive = _drive(str(first_object(report.get("device")).get("name") or named))
                readings.attribute(drive, "model", report.get("model_name"))
                readings.attribute(drive, "firmware", report.get("firmware_version"))
                log = first_object(report.get("nvme_smart_health_information_log"))
                _read_health(readings, drive, log)
                temperature = log.get("temperature", first_object(report.get("temperature")).get("current"))
                readings.add(drive, "drive_temperature", temperature)
                if not log and "smart_status" not in report:
                    messages = objects(first_object(report.get("smartctl")).get("messages"))
                    cause = "; ".join(str(message.get("string")) for message in messages) or "smartctl gave none"
                    readings.attribute(drive, "health_unknown", cause)
                    unread.append(f"the health of {drive or 'the drive'} is unknown: {cause}")
                elif not log and first_object(report["smart_status"]).get("passed") is False:
                    # Drives that are not NVMe give only a verdict; this is NVMe's bit for degraded reliability.
                    readings.add(drive, "drive_critical_warning", 0x04)
        if unread:
            raise DecodeError(unread[0])


class NvmeCliDecoder(ToolDecoder):
    expected = "the output of `nvme smart-log -o json`"

    def read(self, payload: bytes, readings: Readings) -> None:
        for named, text in sections(payload):
            for log in objects(json_of(text)):
                _read_health(readings, _drive(named), log)
                # Zero kelvin is a drive without a sensor.
                if (kelvin := number(log.get("temperature"))) > 0:
                    readings.add(_drive(named), "drive_temperature", kelvin - _KELVIN)
