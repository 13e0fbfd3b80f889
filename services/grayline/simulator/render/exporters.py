"""A host's Prometheus pages."""

from collections.abc import Callable
from functools import lru_cache

import msgspec

from grayline.simulator.counters import Count
from grayline.simulator.fabric import NIC_MTU, Device
from grayline.simulator.model import Simulation
from grayline.simulator.render import nic_names
from grayline.simulator.render.exposition import family, info
from grayline.simulator.render.gpu_pages import amd_page, dcgm_page
from grayline.simulator.render.hardware_pages import drive_families, idrac_page, smartctl_page
from grayline.simulator.shape import Shape

_DRIVERS = {"mlx5": ("mlx5_core", "28.43.1014", "MT4129"), "bnxt": ("bnxt_en", "231.1.162.1", "0x1760")}
_OLD_FIRMWARE = {"mlx5": "28.39.3560", "bnxt": "229.2.52.0"}
_LANE_RATES = {100: "EDR", 200: "HDR", 400: "NDR", 800: "XDR"}


def node_page(simulation: Simulation, host: Device) -> str:
    fabric, vendor = simulation.fabric, simulation.fabric.shape.nic
    nics, span = fabric.ports_of(host), slice(host.ports.start, host.ports.stop)
    counts = simulation.counters.values[:, span].tolist()
    up = simulation.links.up[span].tolist()
    speeds = (simulation.links.speed_share[span] * fabric.bytes_per_second).tolist()
    netdevs = [f'device="{nic.name}"' for nic in nics]
    rdma = [f'device="{nic.alias}",port="1"' for nic in nics]
    driver, firmware, model = _DRIVERS[vendor]
    old = simulation.conditions.old_firmware
    versions = [(nic, f'firmware_version="{_OLD_FIRMWARE[vendor] if old[nic.index] else firmware}"') for nic in nics]
    booted = simulation.clock_of(host, int(simulation.journal.booted_at[host.index])) // 1000

    page = [f"# TYPE node_boot_time_seconds gauge\nnode_boot_time_seconds {booted}\n"]
    release = "22.04.4" if simulation.conditions.old_os[host.index] else "24.04.2"
    page.append(info("node_os_info", [f'id="ubuntu",name="Ubuntu",pretty_name="Ubuntu {release} LTS"']))
    if not fabric.shape.infiniband:
        about = [f'bus_info="{n.pci}",device="{n.name}",driver="{driver}",{v},version="6.8.0"' for n, v in versions]
        page.append(info("node_ethtool_info", about))
        for statistic, count in nic_names.ETHTOOL[vendor].items():
            page.append(family(_ethtool_name(statistic), "untyped", netdevs, counts[count]))

    page.append(info("node_infiniband_info", [f'device="{n.alias}",{v},hca_type="{model}"' for n, v in versions]))
    page.append(family("node_infiniband_state_id", "gauge", rdma, [4 if lit else 1 for lit in up]))
    page.append(family("node_infiniband_physical_state_id", "gauge", rdma, [5 if lit else 3 for lit in up]))
    page.append(family("node_infiniband_rate_bytes_per_second", "gauge", rdma, speeds))
    for file, count in nic_names.rdma_files(fabric.shape).items():
        if name := nic_names.NODE_INFINIBAND.get(file):
            page.append(family(f"node_infiniband_{name}", "counter", rdma, nic_names.file_values(file, counts[count])))

    network = {
        "up": (up, 1),
        "carrier": (up, 1),
        "carrier_changes_total": (counts[Count.LINK_CHANGES], 1),
        "mtu_bytes": ([min(mtu, NIC_MTU) for mtu in simulation.links.mtu_in_force[span].tolist()], 1500),
        # The kernel reports -1 Mb/s for a link that is down.
        "speed_bytes": ([speed if lit else -125_000 for speed, lit in zip(speeds, up, strict=True)], 125_000_000),
    }
    managed = fabric.shape.management_port
    for name, (values, on_management_port) in network.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        labels = netdevs + ['device="eno1"'] * managed
        page.append(family(f"node_network_{name}", kind, labels, values + [on_management_port] * managed))
    page.append(info("node_network_info", [f'address="{nic.mac}",device="{nic.name}"' for nic in nics]))
    return "".join(page) + drive_families(simulation, host)


_ethtool_name = lru_cache(nic_names.node_ethtool)


def rdma_page(simulation: Simulation, host: Device) -> str:
    fabric = simulation.fabric
    nics = fabric.ports_of(host)
    counts = simulation.counters.values[:, host.ports.start : host.ports.stop].tolist()
    layer = "InfiniBand" if fabric.shape.infiniband else "Ethernet"
    about = []
    for nic in nics:
        state, physical = ("ACTIVE", "LINK_UP") if simulation.links.up[nic.index] else ("DOWN", "DISABLED")
        width = round(4 * simulation.links.speed_share[nic.index])
        about.append(
            f'device="{nic.alias}",is_vf="false",link_layer="{layer}",'
            f'link_speed="{_LANE_RATES[fabric.shape.gigabits]}",link_width="{width}X",netdev="{nic.name}",'
            f'pci_addr="{nic.pci}",pf_device="",phys_state="{physical}",port="1",state="{state}"'
        )
    page = [info("rdma_port_info", about)]
    labels = [f'device="{nic.alias}",port="1"' for nic in nics]
    for file, count in nic_names.rdma_files(fabric.shape).items():
        values = [value / 4 for value in counts[count]] if file in nic_names.FILES_IN_WORDS else counts[count]
        page.append(family(f"rdma_{file}_total", "counter", labels, nic_names.file_values(file, values)))
    return "".join(page)


def training_page(simulation: Simulation, host: Device) -> str:
    """Only a job's first rank exports its step time; any other host's page is empty."""
    position = simulation.scheduler.job_of[host.index]
    job = simulation.scheduler.running[position] if position >= 0 else None
    if job is None or job.hosts[0] != host.index or job.last_step_seconds is None:
        return ""
    return family("training_step_seconds", "gauge", [f'job_id="{job.id}"'], [job.last_step_seconds], "%.4f")


class Exporter(msgspec.Struct, frozen=True):
    name: str
    usual_port: int
    render: Callable[[Simulation, Device], str]
    #: Scraped once a minute.
    slow: bool = False


def exporters(shape: Shape) -> tuple[Exporter, ...]:
    return (
        Exporter("node", 9100, node_page),
        Exporter("rdma", 9879, rdma_page),
        Exporter("amd", 5000, amd_page) if shape.gpu == "amd" else Exporter("dcgm", 9400, dcgm_page),
        Exporter("training", 8000, training_page),
        Exporter("smartctl", 9633, smartctl_page, slow=True),
        Exporter("idrac", 9348, idrac_page, slow=True),
    )
