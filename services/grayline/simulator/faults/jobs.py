"""Jobs that slow, hang or die on sound hardware."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from grayline.simulator.conditions import Conditions
from grayline.simulator.faults.base import Truth
from grayline.simulator.faults.targets import HostFault
from grayline.simulator.logs import Severity

if TYPE_CHECKING:
    from grayline.simulator.model import Simulation


class _JobFault(HostFault):
    """In the variant `whole_job`, no host stands out."""

    def state_truth(self, simulation: Simulation) -> Truth:
        truth = super().state_truth(simulation)
        return Truth([], truth.jobs, truth.unaffected_jobs) if self.variant == "whole_job" else truth

    def hold_back(self, conditions: Conditions, slowdown: float) -> None:
        conditions.host_slowdown[self.host.index] *= slowdown
        conditions.late_to_collectives[self.host.index] = self.variant != "whole_job"


class JobSlowdown(_JobFault):
    """A straggler's CPUs feed its GPUs too slowly, so they idle while the other hosts' spin."""

    kind = "job_slowdown"
    variants = ("straggler", "whole_job")
    lead_in_s = 120

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        self.hold_back(conditions, 1.1 + 0.3 * self.strength)


class JobStalled(_JobFault):
    """One host never enters a collective. With `timeouts`, the ranks that wait for it say so."""

    kind = "job_stalled"
    variants = ("timeouts", "silent", "whole_job")

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        self.hold_back(conditions, np.inf)

    def narrate(self, simulation: Simulation) -> None:
        limit = int(min(60 / self.strength, 180)) * 1000
        if self.variant == "timeouts" and self.reached(limit):
            work = f"SeqNum=48113, OpType=ALLREDUCE, NumelIn=268435456, NumelOut=268435456, Timeout(ms)={limit}"
            self.tell_waiting_ranks(
                simulation,
                "[Rank {rank}] Watchdog caught collective operation timeout: "
                f"WorkNCCL({work}) ran for {limit + 41} milliseconds before timing out.",
            )


class JobFailed(_JobFault):
    """A rank is killed for want of memory, or the whole job exits with an error."""

    kind = "job_failed"
    variants = ("out_of_memory", "whole_job")
    lead_in_s = 0

    def apply(self, conditions: Conditions, elapsed_ms: int) -> None:
        self.hold_back(conditions, np.inf)

    def narrate(self, simulation: Simulation) -> None:
        if self.variant == "out_of_memory":
            if self.reached(0):
                killed = "Out of memory: Killed process 48211 (python3) total-vm:912344064kB, anon-rss:803112448kB"
                self.kernel(simulation, Severity.ERR, killed)
            self.end_job(simulation)
        elif self.reached(0) and (job := simulation.scheduler.job_on(self.host.index)):
            job.outcome, job.ends = "FAILED", simulation.now
            simulation.scheduler.drained[self.host.index] = True
