"""The acceptance checks. `run_checks` is pure, and takes seconds on a large fabric: keep it off an event loop."""

from collections import Counter
from collections.abc import Collection

from grayline.assurance.checks import cabling, links, load_tests, nccl, paths, roce, subnet, versions
from grayline.assurance.checks.partitions import partition_keys
from grayline.assurance.checks.service_levels import service_levels
from grayline.assurance.checks.sharp import sharp
from grayline.assurance.checks.tally import Check, Site, Tally
from grayline.model.acceptance import CheckResult, Outcome, Report, Structure
from grayline.model.clock import to_datetime
from grayline.model.errors import InputError
from grayline.topology.view import TopologyView
from grayline.topology.wiring import gigabits, natural

MAX_PROBLEMS = 200
# No check reads these. They differ for each port or part, which keeps those from sharing their facts in memory.
UNREAD_FACTS = ("description", "serial", "uuid")
DRAINS = "drains"
_NO_UPLINKS, _NO_ROCE = "the input shows no uplink of a leaf", "no link carries RoCE"
_NO_INFINIBAND = "no link is InfiniBand"

CHECKS = (
    Check("blocking", "Blocking ratio of each leaf", paths.blocking, _NO_UPLINKS),
    Check("redundancy", "Capacity with a link, a spine or a plane lost", paths.redundancy, _NO_UPLINKS),
    Check("spine-reach", "Every leaf reaches every spine of its plane", paths.spine_reach, "no spine is seen"),
    Check("bgp", "BGP sessions", paths.bgp_sessions, "no Ethernet link joins two switches"),
    Check("ecmp-width", "Equal-cost paths of each switch", paths.ecmp_width, _NO_UPLINKS),
    Check(DRAINS, "No switch left drained", paths.drains, "no switch tells whether it is drained", False),
    Check("cabling", "Cables against the inventory", cabling.against_plan),
    Check("rails", "Each NIC on its rail", cabling.rails, "the hosts are not cabled in rails"),
    Check("networks", "Networks kept apart", cabling.networks),
    Check("planes", "Planes share no rack, power or cable", cabling.planes, "the inventory has no two planes", False),
    Check("mtu", "MTU end to end", links.mtu, "no link is Ethernet"),
    Check("roce-marking", "RoCE priority and queue at every hop", roce.marking, _NO_ROCE),
    Check("ecn", "The same ECN at every hop", roce.ecn, _NO_ROCE),
    Check("pfc", "PFC only on the RoCE priority", roce.pfc, _NO_ROCE),
    Check("pfc-watchdog", "PFC watchdog on", roce.watchdog, "no link uses PFC"),
    Check("adaptive-routing", "Adaptive routing only where supported", roce.adaptive_routing, "no switch has it"),
    Check("link-state", "Every cabled link up", links.state),
    Check("speed", "Speed and width", links.speed, "no link is up"),
    Check("fec", "FEC mode", links.fec, "InfiniBand chooses its own"),
    Check("errors", "Error rates", links.errors, "no link is up"),
    Check("light", "Light levels", links.light, "no link is up"),
    Check("versions", "Firmware, driver and OS versions", versions.versions, needs_links=False),
    Check("subnet-manager", "A standby subnet manager", subnet.subnet_manager, _NO_INFINIBAND, False),
    Check("partition-keys", "The NICs' partition keys", partition_keys, "no host's compute link is InfiniBand"),
    Check("service-levels", "Service levels against virtual lanes", service_levels, _NO_INFINIBAND, False),
    Check("sharp", "SHARP works where it is wanted", sharp, "nothing asks for SHARP"),
    Check("nccl-settings", "NCCL settings against the NICs", nccl.settings, needs_links=False),
    Check("ib-write-bw", "Results of ib_write_bw", load_tests.write_bandwidth, needs_links=False),
    Check("nccl-tests", "Results of nccl-tests", load_tests.collectives, needs_links=False),
)
CHECK_IDS = tuple(check.id for check in CHECKS)


def run_checks(
    view: TopologyView,
    *,
    device: str | None = None,
    only: Collection[str] = CHECK_IDS,
    max_problems: int | None = MAX_PROBLEMS,
) -> Report:
    """The checks named in `only`. With a `device`, each is still judged against the whole fabric, but only what
    names that device counts. Raises InputError for a device or a check that does not exist.
    """
    if unknown := sorted(set(only) - set(CHECK_IDS)):
        raise InputError(f"there is no check {unknown[0]!r}; there are: {', '.join(CHECK_IDS)}")
    if device is not None and device not in view.devices:
        raise InputError(f"the fabric has no device {device}")
    examination = Examination(view, device, max_problems)
    for check in CHECKS:
        if check.id in only:
            examination.run(check)
    return examination.report()


class Examination:
    """The checks one at a time, for a caller that has other work between them. The view must not change meanwhile."""

    def __init__(self, view: TopologyView, device: str | None = None, max_problems: int | None = MAX_PROBLEMS) -> None:
        self._site, self._device, self._max_problems = Site(view), device, max_problems
        self._results: list[CheckResult] = []

    def run(self, check: Check) -> None:
        tally = Tally(self._device, self._max_problems)
        if check.needs_links and not self._site.links:
            tally.unknown("the input shows no cable between a host and a switch, or between two tiers of switches")
        else:
            check.run(self._site, tally)
        self._results.append(tally.result(check))

    def report(self) -> Report:
        site, outcomes = self._site, {result.status for result in self._results}
        return Report(
            status=next((each for each in (Outcome.FAILED, Outcome.PASSED) if each in outcomes), Outcome.NOT_MEASURED),
            at=to_datetime(site.view.tick),
            device=self._device,
            structure=_structure(site),
            leaves=[load.row() for load in site.loads if self._device in (None, load.device.name)],
            checks=self._results,
        )


def _structure(site: Site) -> Structure:
    tiers = Counter(switch.tier for switch in site.switches)
    host_links = sum(link.to_host for link in site.links)
    speeds = Counter(link.speed for link in site.links if link.speed and link.up is not False)
    return Structure(
        switches=len(site.switches),
        leaves=tiers[1],
        spines=tiers[2],
        superspines=len(site.switches) - tiers[1] - tiers[2],
        hosts=len(site.hosts),
        host_links=host_links,
        fabric_links=len(site.links) - host_links,
        planes=site.planes,
        rails=sorted({leaf.rail for leaf in site.leaves} - {""}, key=natural),
        speeds={gigabits(speed): count for speed, count in sorted(speeds.items(), reverse=True)},
    )
