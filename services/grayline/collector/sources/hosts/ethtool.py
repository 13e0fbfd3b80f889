"""`ethtool -S`, `-m` and `-i`, and a link's own settings."""

import re
from functools import lru_cache
from math import log10

from grayline.collector.sources.readings import Readings, ToolDecoder
from grayline.collector.sources.rules import number
from grayline.collector.sources.spelling import alias_spelling
from grayline.collector.sources.text import lines_of, sections

# The floor of a module's own scale.
DARK = -40.0

_COMMAND = re.compile(r"\bethtool (?:-\S+ ){0,4}([A-Za-z][\w.@-]{0,30})$|^Settings for (\S+):$")
_RENAMED = {"rx_bytes", "tx_bytes", "rx_packets", "tx_packets", "rx_errors", "tx_errors", "rx_dropped"}
_WORDS = {"rx": "received", "tx": "transmitted"}
_LIGHT = {
    "rx_power": re.compile(r"(?:receiver signal|rcvr signal|rx power).*?(?:\(channel (\d{1,2})\))?"),
    "tx_power": re.compile(r"(?:laser output power|transmit avg optical power).*?(?:\(channel (\d{1,2})\))?"),
}
_ALARMS = {
    "laser rx power low alarm threshold": "rx_power_low_alarm",
    "laser output power low alarm threshold": "tx_power_low_alarm",
}
_DRIVER = {"driver": "driver", "version": "driver_version", "firmware-version": "firmware"}
_OPTIC = {"vendor name": "optic_vendor", "vendor pn": "optic_model", "vendor sn": "optic_serial"}


@lru_cache(maxsize=1 << 14)
def _exported(name: str) -> str:
    """The series that node_exporter makes of a counter."""
    words = re.findall(r"[a-z0-9]+", name)
    return "node_ethtool_" + "_".join(_WORDS.get(word, word) for word in words) + "_total" * (name in _RENAMED)


def _dbm(text: str) -> float:
    """From `0.8183 mW / -0.87 dBm`."""
    milliwatts, _, rest = text.partition("mW")
    level = rest.strip(" /").removesuffix("dBm")
    if level:
        return max(number(level), DARK)
    return 10 * log10(max(number(milliwatts), 1e-4))


class EthtoolDecoder(ToolDecoder):
    expected = "the output of `ethtool -S`, `-m` or `-i`"

    def read(self, payload: bytes, readings: Readings) -> None:
        for netdev, text in sections(payload):
            for line in lines_of(text):
                if command := _COMMAND.search(line):
                    netdev = command[1] or command[2]
                    continue
                # A ring's counter holds a colon: `[0]: rx_discards: 0`.
                name, _, value = line.rpartition(":") if line.startswith("[") else line.partition(":")
                _read(readings, netdev, " ".join(name.lower().split())[:100], value.strip())


def _read(readings: Readings, netdev: str, name: str, value: str) -> None:
    if "mW" in value:
        _read_light(readings, netdev, name, _dbm(value))
    elif name == "module temperature":
        readings.add(netdev, "optic_temperature", value.partition(" ")[0])
    elif name in _DRIVER or name in _OPTIC:
        readings.attribute(netdev, (_DRIVER | _OPTIC)[name], value)
    elif name == "bus-info":
        readings.alias(netdev, alias_spelling(value) if value != "N/A" else "")
    elif name == "speed":
        readings.add(netdev, "speed", value.removesuffix("Mb/s"), 1e6)
    elif name == "link detected":
        readings.add(netdev, "oper_up", value.startswith("yes"))
    else:
        readings.add_as(netdev, _exported(name), value)


def _read_light(readings: Readings, netdev: str, name: str, level: float) -> None:
    if name in _ALARMS:
        readings.add(netdev, _ALARMS[name], level)
    elif "threshold" not in name:
        for metric, pattern in _LIGHT.items():
            if found := pattern.fullmatch(name):
                readings.add(netdev, f"{metric}:{found[1] or 1}", level)
