"""Where in the simulator's arrays each changing series lives. For RoCE fabrics with NVIDIA GPUs."""

from operator import attrgetter

import numpy as np

from grayline.simulator import Simulation
from grayline.simulator.counters import Count
from grayline.simulator.fabric import Device, Floats

_PORT_COUNTS = {
    "rx_bytes": Count.RX_BYTES,
    "tx_bytes": Count.TX_BYTES,
    "rx_packets": Count.RX_PACKETS,
    "tx_packets": Count.TX_PACKETS,
    "rdma_rx_bytes": Count.RX_BYTES,
    "rdma_tx_bytes": Count.TX_BYTES,
    "rdma_rx_packets": Count.RX_PACKETS,
    "rdma_tx_packets": Count.TX_PACKETS,
    "rx_errors": Count.RX_ERRORS,
    "rx_discards": Count.RX_DISCARDS,
    "tx_discards": Count.TX_DISCARDS,
    "crc_errors": Count.CRC_ERRORS,
    "symbol_errors": Count.UNCORRECTABLE,
    "fec_corrected_bits": Count.CORRECTED_BITS,
    "fec_corrected_blocks": Count.CORRECTED_BITS,
    "fec_uncorrectable_blocks": Count.UNCORRECTABLE,
    "link_downs": Count.LINK_DOWNS,
    "link_transitions": Count.LINK_CHANGES,
    "pfc_rx_frames:3": Count.RX_PAUSES,
    "pfc_tx_frames:3": Count.TX_PAUSES,
    "pfc_rx_frames:all": Count.RX_PAUSES,
    "pfc_tx_frames:all": Count.TX_PAUSES,
    "pfc_rx_seconds:3": Count.RX_PAUSE_US,
    "pfc_tx_seconds:3": Count.TX_PAUSE_US,
    "pfc_watchdog_storms:3": Count.WATCHDOG_STORMS,
    "rx_priority_bytes:0": Count.RX_LOSSY_BYTES,
    "rx_priority_bytes:3": Count.RX_LOSSLESS_BYTES,
    "out_of_buffer": Count.OUT_OF_BUFFER,
    "rnr_naks_received": Count.RNR_NAKS,
    "sequence_naks_received": Count.SEQUENCE_NAKS,
    "out_of_sequence": Count.OUT_OF_SEQUENCE,
    "ack_timeouts": Count.ACK_TIMEOUTS,
    "ecn_received": Count.MARKS_RECEIVED,
    "cnp_sent": Count.CNP_SENT,
    "cnp_handled": Count.CNP_HANDLED,
}
# SONiC reads these from its queue poller, which lags.
_QUEUE_COUNTS = {
    "tx_priority_bytes:0": Count.TX_LOSSY_BYTES,
    "tx_priority_bytes:3": Count.TX_LOSSLESS_BYTES,
    "queue_packets:0": Count.LOSSY_PACKETS,
    "queue_packets:3": Count.LOSSLESS_PACKETS,
    "queue_drops:0": Count.LOSSY_DROPS,
    "queue_drops:3": Count.LOSSLESS_DROPS,
    "ecn_marked:3": Count.ECN_MARKED,
}
_PORT_GAUGES = {
    "queue_watermark:3": "counters.queue_bytes",
    "headroom_watermark:3": "counters.headroom_bytes",
    "headroom_watermark:3-primary": "counters.headroom_bytes",
}
# The array, and what turns it into the catalogue's unit.
_PARTS = {
    "gpu_clock": ("gpus.megahertz", 1e6),
    "gpu_temperature": ("gpus.celsius", 1),
    "gpu_power": ("gpus.watts", 1),
    "gpu_utilisation": ("gpus.utilisation", 0.01),
    "gpu_throttle_reasons": ("gpus.throttle_reasons", 1),
    "gpu_last_xid": ("gpus.last_xid", 1),
    "gpu_ecc_uncorrectable": ("gpus.uncorrectable", 1),
    "gpu_link_errors:replay": ("gpus.nvlink_errors", 1),
    "gpu_link_bandwidth": ("gpus.nvlink_megabytes", 1e6),
    "drive_bytes:write": ("drives.written_bytes", 1),
    "drive_bytes:read": ("drives.read_bytes", 1),
    "drive_operations:write": ("drives.writes", 1),
    "drive_operations:read": ("drives.reads", 1),
    "drive_wait_seconds:write": ("drives.write_seconds", 1),
    "drive_wait_seconds:read": ("drives.read_seconds", 1),
}
# Exporters print these to three decimals, and the rest as integers.
_DECIMAL = {"gpus.watts", "drives.write_seconds", "drives.read_seconds"}
_ARRAYS = (
    "counters.values",
    "counters.queue_values",
    *dict.fromkeys(_PORT_GAUGES.values()),
    *(array for array, _ in _PARTS.values()),
)


class Readings:
    """All those arrays end to end in `values`, rounded as a device would print them."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        ends = np.cumsum([attrgetter(name)(simulation).size for name in _ARRAYS]).tolist()
        self._spans = {name: slice(*span) for name, *span in zip(_ARRAYS, [0, *ends], ends, strict=False)}
        self.values: Floats = np.zeros(ends[-1])

    def refresh(self) -> None:
        for name, span in self._spans.items():
            array = attrgetter(name)(self._simulation).ravel()
            self.values[span] = array.round(3) if name in _DECIMAL else np.floor(array)

    def locate(self, device: Device, component: str, metric: str) -> tuple[int, float] | None:
        """A series' position in `values` and its scale, or None for one that changes only with the fabric's state."""
        fabric = self._simulation.fabric
        if metric in _PARTS:
            array, scale = _PARTS[metric]
            width = attrgetter(array)(self._simulation).shape[1]
            number = int(component.removeprefix("gpu").removeprefix("nvme"))
            return self._spans[array].start + device.index * width + number, scale
        port = next((port.index for port in fabric.ports_of(device) if component in (port.name, port.alias)), None)
        if port is None:
            return None
        if metric in _PORT_GAUGES:
            return self._spans[_PORT_GAUGES[metric]].start + port, 1
        count = _PORT_COUNTS.get(metric, _QUEUE_COUNTS.get(metric))
        if count is None:
            return None
        lags = metric in _QUEUE_COUNTS and device.role != "host" and fabric.shape.platform == "sonic"
        start = self._spans["counters.queue_values" if lags else "counters.values"].start
        return start + count * len(fabric.ports) + port, 1e-6 if "_seconds" in metric else 1
