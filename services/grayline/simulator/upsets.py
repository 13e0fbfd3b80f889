"""Harmless events that look like faults."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from grayline.simulator.conditions import Conditions
from grayline.simulator.counters import Count
from grayline.simulator.fabric import gpu_pci
from grayline.simulator.jobs import Job
from grayline.simulator.logs import Severity

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation

_APPLICATION_XIDS = (
    (13, "Graphics SM Warp Exception on (GPC 2, TPC 1, SM 0): Out Of Range Address"),
    (31, "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_0 faulted @ 0x7f3a_10000000"),
    (43, "Ch 00000008"),
)
_STALE_XIDS = (13, 31, 43, 48, 63, 79, 94)


class Upsets:
    def __init__(self, simulation: Simulation, rng: np.random.Generator) -> None:
        self._simulation, self._rng = simulation, rng
        harmless, fabric, xids = simulation.harmless, simulation.fabric, simulation.gpus.last_xid
        xids[:] = (rng.random(xids.shape) < harmless.stale_xid_share) * rng.choice(_STALE_XIDS, xids.shape)
        discarding = (rng.random(len(fabric.ports)) < harmless.discarding_port_share) & fabric.cabled
        self._discarding = np.flatnonzero(discarding)
        self._discards_per_second = 10 ** rng.uniform(-2, 0, len(self._discarding))
        self._caps: list[tuple[Job, float, int]] = []

    def run(self, seconds: float) -> None:
        simulation, rng = self._simulation, self._rng
        harmless, jobs, devices = simulation.harmless, simulation.scheduler.running, simulation.fabric.devices
        discards = rng.poisson(self._discards_per_second * seconds) * simulation.links.up[self._discarding]
        simulation.counters.values[Count.RX_DISCARDS, self._discarding] += discards
        for per_hour, event in (
            (harmless.counter_clears_per_device_hour * len(devices), self._clear_counters),
            (harmless.error_bursts_per_device_hour * len(devices), self._burst_of_errors),
            (harmless.power_caps_per_job_hour * len(jobs), self._cap_power),
            (harmless.application_xids_per_job_hour * len(jobs), self._application_fault),
            (harmless.subnet_failovers_per_hour * simulation.fabric.shape.infiniband, self._fail_over),
        ):
            for _ in range(rng.poisson(per_hour * seconds / 3600)):
                event()

    def apply(self, conditions: Conditions) -> None:
        now = self._simulation.now
        self._caps = [(job, share, until) for job, share, until in self._caps if now < min(until, job.ends or until)]
        for job, share, _ in self._caps:
            conditions.power_share[job.hosts] = share

    def _any_job(self) -> Job:
        jobs = self._simulation.scheduler.running
        return jobs[int(self._rng.integers(len(jobs)))]

    def _clear_counters(self) -> None:
        devices = self._simulation.fabric.devices
        self._simulation.counters.clear(devices[self._rng.integers(len(devices))])

    def _burst_of_errors(self) -> None:
        port = self._rng.choice(np.flatnonzero(self._simulation.fabric.cabled))
        counts = [Count.CRC_ERRORS, Count.RX_ERRORS, Count.UNCORRECTABLE]
        self._simulation.counters.values[counts, port] += self._rng.integers(3, 300)

    def _cap_power(self) -> None:
        until = self._simulation.now + int(self._rng.integers(600_000, 2_400_000))
        self._caps.append((self._any_job(), self._rng.uniform(0.6, 0.85), until))

    def _application_fault(self) -> None:
        simulation, rng = self._simulation, self._rng
        host = simulation.fabric.hosts[rng.choice(self._any_job().hosts)]
        gpu = int(rng.integers(simulation.fabric.shape.gpus_per_host))
        if simulation.fabric.shape.gpu == "amd":
            fault = "[gfxhub0] retry page fault (src_id:0 ring:0 vmid:8 pasid:32770, for process python3 pid 48211)"
            message = f"amdgpu {gpu_pci(gpu)}: amdgpu: {fault}"
            simulation.journal.write(simulation.now, host, Severity.ERR, "kernel", message)
        else:
            code, text = _APPLICATION_XIDS[rng.integers(len(_APPLICATION_XIDS))]
            simulation.gpus.last_xid[host.index, gpu] = code
            simulation.journal.xid(simulation.now, host, gpu_pci(gpu), code, text)

    def _fail_over(self) -> None:
        simulation = self._simulation
        old, new = self._rng.permutation(2)
        for host, text in ((old, "Entering STANDBY state"), (new, "Entering MASTER state"), (new, "SUBNET UP")):
            simulation.journal.write(simulation.now, simulation.fabric.hosts[host], Severity.INFO, "OpenSM", text)
