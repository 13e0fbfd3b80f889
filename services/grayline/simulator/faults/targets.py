"""Where a fault can be: on a port, a switch or a part of a host."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from grayline.simulator.fabric import Device, Fabric, Port
from grayline.simulator.faults.base import Fault, Place, Truth
from grayline.simulator.logs import Severity
from grayline.simulator.shape import SimulatorError

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation

#: All that one component may be called.
Names = list[str | None]

_MATERIAL_SHARE = 0.25
_TEARDOWN_MS = 15_000


class PortFault(Fault):
    """A fault whose target is a cabled port. Unless overridden, the cause is its link.

    The variants `host_link`, `uplink`, `nic` and `switch_port` choose among the ports.
    """

    @property
    def port(self) -> Port:
        return self.fabric.ports[self.target]

    def locate(self, device: str, component: str | None) -> int:
        if component is None:
            raise SimulatorError(f"a {self.kind} needs a port of {device}")
        port = self.fabric.port(device, component)
        if not self.fabric.cabled[port.index] or not self.fits(port):
            raise SimulatorError(f"{device} {component} cannot have a {self.kind} ({self.variant})")
        return port.index

    def fits(self, port: Port) -> bool:
        nics = self.fabric.nic_count
        nic, host_link = port.index < nics, min(port.index, int(self.fabric.peer[port.index])) < nics
        if self.fabric.shape.infiniband:
            return nic
        fitting = {"nic": nic, "switch_port": not nic, "host_link": host_link, "uplink": not host_link}
        return fitting.get(self.variant, True)

    def candidates(self, simulation: Simulation) -> list[int]:
        routes = simulation.routes
        busy = routes.sent(routes.capacity) > 0
        return [index for index in np.flatnonzero(busy).tolist() if self.fits(self.fabric.ports[index])]

    def state_truth(self, simulation: Simulation) -> Truth:
        ends = [port_place(self.fabric, end) for end in (self.port, self.fabric.far_end(self.port))]
        return Truth(ends, *jobs_through(simulation, [self.target]))

    def port_truth(self, simulation: Simulation) -> Truth:
        """Blames this end alone."""
        return Truth([port_place(self.fabric, self.port)], *jobs_through(simulation, [self.target]))


class SwitchFault(Fault):
    """The variants `leaf` and `spine` choose among the switches."""

    @property
    def switch(self) -> Device:
        return self.fabric.devices[self.target]

    def fits(self, switch: Device) -> bool:
        return switch.role == self.variant if self.variant in ("leaf", "spine") else switch.role != "host"

    def locate(self, device: str, component: str | None) -> int:
        switch = self.fabric.device(device)
        if not self.fits(switch) or component is not None:
            raise SimulatorError(f"a {self.kind} ({self.variant}) takes the name of such a switch and no component")
        return switch.index

    def candidates(self, simulation: Simulation) -> list[int]:
        powered = simulation.conditions.powered
        return [switch.index for switch in self.fabric.switches if powered[switch.index] and self.fits(switch)]

    def state_truth(self, simulation: Simulation) -> Truth:
        return Truth([Place(self.switch.name, [None])], *jobs_through(simulation, self.switch.ports))


class HostFault(Fault):
    """A fault in one of a host's `parts`, or in the host as a whole."""

    #: Whether the host's job must be named, or only may be.
    hurts_job: ClassVar[bool] = True

    def parts(self) -> list[Names]:
        return [[None]]

    def gpus(self) -> list[Names]:
        return [[f"gpu{gpu}"] for gpu in range(self.fabric.shape.gpus_per_host)]

    def drives(self) -> list[Names]:
        return [[f"nvme{drive}"] for drive in range(self.fabric.shape.drives_per_host)]

    def nics(self) -> list[Names]:
        return [[nic.name, nic.alias] for nic in self.fabric.ports_of(self.fabric.hosts[0])]

    @property
    def host(self) -> Device:
        return self.fabric.hosts[self.cell[0]]

    @property
    def part(self) -> int:
        return self.cell[1]

    @property
    def cell(self) -> tuple[int, int]:
        """The host and its part, as an index."""
        part, host = divmod(self.target, len(self.fabric.hosts))
        return host, part

    def locate(self, device: str, component: str | None) -> int:
        host, parts = self.fabric.device(device), self.parts()
        part = next((part for part, names in enumerate(parts) if component in names), None)
        if host.role != "host" or part is None:
            choices = ", ".join(names[0] or "no component" for names in parts)
            raise SimulatorError(f"a {self.kind} ({self.variant}) takes a host and one of: {choices}")
        return part * len(self.fabric.hosts) + host.index

    def candidates(self, simulation: Simulation) -> list[int]:
        busy = [host for job in simulation.scheduler.running if len(job.hosts) > 1 for host in job.hosts]
        return [part * len(self.fabric.hosts) + host for host in busy for part in range(len(self.parts()))]

    def state_truth(self, simulation: Simulation) -> Truth:
        own = simulation.scheduler.job_on(self.host.index)
        others = [str(job.id) for job in simulation.scheduler.running if job is not own]
        hurt = [str(own.id)] if own and self.hurts_job else []
        return Truth([Place(self.host.name, self.parts()[self.part])], hurt, others)

    def kernel(self, simulation: Simulation, severity: Severity, *messages: str) -> None:
        for message in messages:
            simulation.journal.write(simulation.now, self.host, severity, "kernel", message)

    def tell_waiting_ranks(self, simulation: Simulation, message: str) -> None:
        """Logs on the job's other hosts. The message may use {rank} and {host}."""
        job = simulation.scheduler.job_on(self.host.index)
        for position, index in enumerate(job.hosts if job else []):
            if index != self.host.index:
                host = self.fabric.hosts[index]
                text = message.format(rank=position * self.fabric.shape.gpus_per_host, host=host.name)
                simulation.journal.write(simulation.now, host, Severity.ERR, "python3", text)

    def end_job(self, simulation: Simulation) -> None:
        """For `narrate`: the other ranks lose their peer, the job fails, and the host takes no more work."""
        scheduler = simulation.scheduler
        if self.reached(_TEARDOWN_MS) and (job := scheduler.job_on(self.host.index)):
            error = "status=12 opcode=0 len=0 vendor err 129 (Recv)"
            peer = f"10.1.{self.host.index // 250}.{self.host.index % 250 + 1}<41877>"
            warning = f"transport/net_ib.cc:2453 NCCL WARN NET/IB: Got completion from peer {peer} with {error}"
            self.tell_waiting_ranks(simulation, "{host}:4121:4188 [0] " + warning)
            job.outcome, job.ends = "FAILED", simulation.now + 3_000
            scheduler.drained[self.host.index] = True


def port_place(fabric: Fabric, port: Port) -> Place:
    return Place(fabric.owner(port).name, list(dict.fromkeys([port.name, port.alias])))


def jobs_through(simulation: Simulation, ports: Iterable[int]) -> tuple[list[str], list[str]]:
    """The jobs that send much of a flow over these ports' links, and those that have nothing to do with them."""
    fabric, scheduler = simulation.fabric, simulation.scheduler
    indexes = np.array(list(ports))
    nics, shares = simulation.routes.senders_through(indexes)
    positions = scheduler.job_of[nics // fabric.shape.rails]
    ends = np.concatenate([indexes, fabric.peer[indexes]])
    attached = scheduler.job_of[fabric.device_of[ends[ends < fabric.nic_count]]]
    hurt, touched = set(positions[shares > _MATERIAL_SHARE].tolist()), {*positions.tolist(), *attached.tolist()}
    ids = [str(job.id) for job in scheduler.running]
    return [ids[n] for n in sorted(hurt)], [job for n, job in enumerate(ids) if n not in touched]
