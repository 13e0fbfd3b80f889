"""A host's Prometheus pages."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import msgspec

from grayline.simulator.counters import Count
from grayline.simulator.fabric import Device
from grayline.simulator.model import Simulation
from grayline.simulator.render import nic_names

_DRIVERS = {"mlx5": ("mlx5_core", "28.43.1014", "MT4129"), "bnxt": ("bnxt_en", "231.1.162.1", "0x1760")}
_LANE_RATES = {100: "EDR", 200: "HDR", 400: "NDR", 800: "XDR"}


@lru_cache(maxsize=16_384)
def _template(name: str, kind: str, labels: tuple[str, ...], number: str) -> str:
    return f"# TYPE {name} {kind}\n" + "".join(f"{name}{{{label}}} {number}\n" for label in labels)


def _family(name: str, kind: str, labels: Sequence[str], values: Iterable[float], number: str = "%d") -> str:
    return _template(name, kind, tuple(labels), number) % tuple(values)


def _info(name: str, labels: Sequence[str]) -> str:
    return _family(name, "gauge", labels, [1] * len(labels))


def _file_values(file: str, values: list[float]) -> list[float]:
    return [value % 2**32 for value in values] if file in nic_names.FILES_OF_32_BITS else values


def node_page(simulation: Simulation, host: Device) -> str:
    fabric, vendor = simulation.fabric, simulation.fabric.shape.nic
    nics, span = fabric.ports_of(host), slice(host.ports.start, host.ports.stop)
    counts = simulation.counters.values[:, span].tolist()
    up = simulation.links.up[span].tolist()
    speeds = (simulation.links.speed_share[span] * fabric.bytes_per_second).tolist()
    netdevs = [f'device="{nic.name}"' for nic in nics]
    rdma = [f'device="{nic.alias}",port="1"' for nic in nics]
    driver, firmware, model = _DRIVERS[vendor]
    version = f'firmware_version="{firmware}"'
    booted = simulation.clock_of(host, int(simulation.journal.booted_at[host.index])) // 1000

    page = [f"# TYPE node_boot_time_seconds gauge\nnode_boot_time_seconds {booted}\n"]
    about = [f'bus_info="{nic.pci}",device="{nic.name}",driver="{driver}",{version},version="6.8.0"' for nic in nics]
    page.append(_info("node_ethtool_info", about))
    for statistic, count in nic_names.ETHTOOL[vendor].items():
        page.append(_family(_ethtool_name(statistic), "untyped", netdevs, counts[count]))

    page.append(_info("node_infiniband_info", [f'device="{nic.alias}",{version},hca_type="{model}"' for nic in nics]))
    page.append(_family("node_infiniband_state_id", "gauge", rdma, [4 if lit else 1 for lit in up]))
    page.append(_family("node_infiniband_physical_state_id", "gauge", rdma, [5 if lit else 3 for lit in up]))
    page.append(_family("node_infiniband_rate_bytes_per_second", "gauge", rdma, speeds))
    for file, count in nic_names.RDMA_FILES[vendor].items():
        if name := nic_names.NODE_INFINIBAND.get(file):
            page.append(_family(f"node_infiniband_{name}", "counter", rdma, _file_values(file, counts[count])))

    network = {
        "up": (up, 1),
        "carrier": (up, 1),
        "carrier_changes_total": (counts[Count.LINK_CHANGES], 1),
        "mtu_bytes": ([9000] * len(nics), 1500),
        # The kernel reports -1 Mb/s for a link that is down.
        "speed_bytes": ([speed if lit else -125_000 for speed, lit in zip(speeds, up, strict=True)], 125_000_000),
    }
    managed = fabric.shape.management_port
    for name, (values, on_management_port) in network.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        labels = netdevs + ['device="eno1"'] * managed
        page.append(_family(f"node_network_{name}", kind, labels, values + [on_management_port] * managed))
    page.append(_info("node_network_info", [f'address="{nic.mac}",device="{nic.name}"' for nic in nics]))
    return "".join(page) + _drive_families(simulation, host)


_ethtool_name = lru_cache(nic_names.node_ethtool)


def _drive_families(simulation: Simulation, host: Device) -> str:
    drives, alive = simulation.drives, simulation.conditions.drive_alive[host.index].tolist()
    disks = [f'device="nvme{drive}n1"' for drive in range(len(alive))]
    about = [
        f'device="nvme{drive}",firmware_revision="1.4.0",model="NVMe 3840GB",serial="D{host.index:05d}{drive:02d}",'
        f'state="{"live" if live else "dead"}"'
        for drive, live in enumerate(alive)
    ]
    return (
        _info("node_nvme_info", about)
        + _family("node_disk_written_bytes_total", "counter", disks, drives.written_bytes[host.index].tolist())
        + _family("node_disk_writes_completed_total", "counter", disks, drives.writes[host.index].tolist())
        + _family("node_disk_write_time_seconds_total", "counter", disks, drives.write_seconds[host.index], "%.3f")
    )


def rdma_page(simulation: Simulation, host: Device) -> str:
    fabric = simulation.fabric
    nics = fabric.ports_of(host)
    counts = simulation.counters.values[:, host.ports.start : host.ports.stop].tolist()
    about = []
    for nic in nics:
        state, physical = ("ACTIVE", "LINK_UP") if simulation.links.up[nic.index] else ("DOWN", "DISABLED")
        about.append(
            f'device="{nic.alias}",is_vf="false",link_layer="Ethernet",'
            f'link_speed="{_LANE_RATES[fabric.shape.gigabits]}",link_width="4X",netdev="{nic.name}",'
            f'pci_addr="{nic.pci}",pf_device="",phys_state="{physical}",port="1",state="{state}"'
        )
    page = [_info("rdma_port_info", about)]
    labels = [f'device="{nic.alias}",port="1"' for nic in nics]
    for file, count in nic_names.RDMA_FILES[fabric.shape.nic].items():
        values = [value / 4 for value in counts[count]] if file in nic_names.FILES_IN_WORDS else counts[count]
        page.append(_family(f"rdma_{file}_total", "counter", labels, _file_values(file, values)))
    return "".join(page)


@lru_cache(maxsize=4_096)
def _gpu_labels(host: str, gpus: int) -> tuple[str, ...]:
    return tuple(
        f'gpu="{gpu}",UUID="GPU-{uuid.UUID(bytes=hashlib.sha256(f"{host}/{gpu}".encode()).digest()[:16])}",'
        f'pci_bus_id="00000000:{0x18 + 0x0C * gpu:02X}:00.0",device="nvidia{gpu}",'
        f'modelName="NVIDIA H100 80GB HBM3",Hostname="{host}",DCGM_FI_DRIVER_VERSION="570.124.06"'
        for gpu in range(gpus)
    )


def dcgm_page(simulation: Simulation, host: Device) -> str:
    gpus, row = simulation.gpus, host.index
    labels = _gpu_labels(host.name, simulation.fabric.shape.gpus_per_host)
    fields = (
        ("SM_CLOCK", "gauge", gpus.megahertz, "%d"),
        ("GPU_TEMP", "gauge", gpus.celsius, "%d"),
        ("POWER_USAGE", "gauge", gpus.watts, "%.3f"),
        ("GPU_UTIL", "gauge", gpus.utilisation, "%d"),
        # Typed as a counter, though DCGM fills it with a rate.
        ("NVLINK_BANDWIDTH_TOTAL", "counter", gpus.nvlink_megabytes, "%d"),
    )
    return "".join(
        _family(f"DCGM_FI_DEV_{field}", kind, labels, values[row].tolist(), number)
        for field, kind, values, number in fields
    )


def training_page(simulation: Simulation, host: Device) -> str:
    """Only a job's first rank exports its step time; any other host's page is empty."""
    position = simulation.scheduler.job_of[host.index]
    job = simulation.scheduler.running[position] if position >= 0 else None
    if job is None or job.hosts[0] != host.index or job.last_step_seconds is None:
        return ""
    return _family("training_step_seconds", "gauge", [f'job_id="{job.id}"'], [job.last_step_seconds], "%.4f")


class Exporter(msgspec.Struct, frozen=True):
    name: str
    usual_port: int
    render: Callable[[Simulation, Device], str]


EXPORTERS = (
    Exporter("node", 9100, node_page),
    Exporter("rdma", 9879, rdma_page),
    Exporter("dcgm", 9400, dcgm_page),
    Exporter("training", 8000, training_page),
)
