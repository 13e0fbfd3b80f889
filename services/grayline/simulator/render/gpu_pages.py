"""The pages of NVIDIA's and AMD's GPU exporters. A GPU that fell off the bus has no series."""

import hashlib
import uuid
from functools import lru_cache

import numpy as np

from grayline.simulator.fabric import Device, gpu_pci
from grayline.simulator.model import Simulation
from grayline.simulator.render.exposition import family


@lru_cache(maxsize=8_192)
def _dcgm_labels(host: str, gpu: int, old: bool) -> str:
    return (
        f'gpu="{gpu}",UUID="GPU-{uuid.UUID(bytes=hashlib.sha256(f"{host}/{gpu}".encode()).digest()[:16])}",'
        f'pci_bus_id="0000{gpu_pci(gpu).upper()}",device="nvidia{gpu}",modelName="NVIDIA H100 80GB HBM3",'
        f'Hostname="{host}",DCGM_FI_DRIVER_VERSION="{"550.90.07" if old else "570.124.06"}"'
    )


def dcgm_page(simulation: Simulation, host: Device) -> str:
    gpus, conditions, row = simulation.gpus, simulation.conditions, host.index
    present = np.flatnonzero(conditions.gpu_present[row])
    labels = [_dcgm_labels(host.name, gpu, bool(conditions.old_gpu_driver[row])) for gpu in present.tolist()]
    fields = (
        ("SM_CLOCK", "gauge", gpus.megahertz, "%d"),
        ("GPU_TEMP", "gauge", gpus.celsius, "%d"),
        ("POWER_USAGE", "gauge", gpus.watts, "%.3f"),
        ("GPU_UTIL", "gauge", gpus.utilisation, "%d"),
        ("CLOCKS_EVENT_REASONS", "gauge", gpus.throttle_reasons, "%d"),
        ("XID_ERRORS", "gauge", gpus.last_xid, "%d"),
        ("ECC_DBE_VOL_TOTAL", "counter", gpus.uncorrectable, "%d"),
        ("NVLINK_REPLAY_ERROR_COUNT_TOTAL", "counter", gpus.nvlink_errors, "%d"),
        # Typed as a counter, though DCGM fills it with a rate.
        ("NVLINK_BANDWIDTH_TOTAL", "counter", gpus.nvlink_megabytes, "%d"),
    )
    return "".join(
        family(f"DCGM_FI_DEV_{field}", kind, labels, values[row, present].tolist(), number)
        for field, kind, values, number in fields
    )


def amd_page(simulation: Simulation, host: Device) -> str:
    gpus, conditions, row = simulation.gpus, simulation.conditions, host.index
    present = np.flatnonzero(conditions.gpu_present[row])
    labels = [
        f'card_model="102-G30211-0C",driver_version="{"6.8.5" if conditions.old_gpu_driver[row] else "6.12.12"}",'
        f'gpu_id="{gpu}",gpu_partition_id="0",hostname="{host.name}",serial_number="69{row:06d}{gpu:02d}"'
        for gpu in present.tolist()
    ]
    fields = (
        ("junction_temperature", gpus.celsius),
        ("package_power", gpus.watts),
        ("gfx_activity", gpus.utilisation),
        ("ecc_uncorrect_total", gpus.uncorrectable),
        ("ecc_correct_xgmi_wafl", gpus.nvlink_errors),
    )
    page = [family(f"amd_gpu_{name}", "gauge", labels, values[row, present].tolist()) for name, values in fields]
    clocks = [f'clock_index="0",clock_type="GPU_CLOCK_TYPE_SYSTEM",{label}' for label in labels]
    page.append(family("amd_gpu_clock", "gauge", clocks, gpus.megahertz[row, present].tolist()))
    # A full mesh: one link to each other GPU.
    links = max(simulation.fabric.shape.gpus_per_host - 1, 1)
    by_link = [f'{label},link_index="{link + 1}"' for label in labels for link in range(links)]
    kilobytes = np.repeat(gpus.nvlink_total_megabytes[row, present] * 1000 / (2 * links), links).tolist()
    page += [family(f"amd_gpu_xgmi_link_{direction}", "gauge", by_link, kilobytes) for direction in ("rx", "tx")]
    return "".join(page)
