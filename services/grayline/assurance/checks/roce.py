"""Whether every hop treats RoCE alike: marking, queue, ECN, PFC, the watchdog and adaptive routing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from grayline.assurance import roce
from grayline.assurance.checks.tally import Site, Tally, listed
from grayline.assurance.wiring import End, Link, usual
from grayline.model.edits import CUMULUS, OFF, ON, SONIC
from grayline.model.topology import DeviceView

_NO_CONFIGURATION = "its running configuration was not read"
_APPLY = "`grayline plan drift` shows the change."
# Adaptive routing needs Spectrum-4 or later, and NICs that can place packets that arrive out of order.
_OLD_SWITCH = re.compile(r"Spectrum(-?[123])?$|\bM?SN[234]\d{3}", re.IGNORECASE)
_OLD_NIC = re.compile(r"MT41(1[579]|2[1357])\b|ConnectX-?[456]", re.IGNORECASE)


class _Verdict(NamedTuple):
    """What is wrong with a port, in words that do not name it, so that a whole switch is told once."""

    text: str
    fix: str


def _judge(site: Site, tally: Tally, missing: str, judge: Callable[[Link, End], _Verdict | bool | None]) -> None:
    """`judge` gives True for a good port, None for one that is not measured, and False for one that is exempt."""
    wrong: dict[tuple[str, _Verdict], list[End]] = defaultdict(list)
    for link, end in site.lossless_ends:
        verdict = judge(link, end)
        if isinstance(verdict, _Verdict):
            wrong[end.device.name, verdict].append(end)
        elif verdict:
            tally.ok(end)
        elif verdict is None:
            tally.unknown(missing, end)
    for (device, verdict), ends in wrong.items():
        tally.fail(ends, f"{device}:{listed(end.port.name for end in ends)} {verdict.text}", verdict.fix)


class _Norms:
    """What the inventory says of each link, and where it is silent what most of the island does."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._profiles: dict[object, roce.Profile] = {}

    def profile(self, link: Link) -> roce.Profile:
        if link.lower.port.intent or link.upper.port.intent:
            return roce.profile_of(link)
        key = link.upper.device.name, link.lower.device.name if link.lower.device.intent else ""
        if key not in self._profiles:
            self._profiles[key] = roce.profile_of(link)
        return self._profiles[key]

    def usual(self, read: Callable[[Link, End], str], *, by_os: bool = False) -> Callable[[Link, End], str]:
        def group(link: Link, end: End) -> object:
            return self._site.islands.of(link.upper.device.name), link.network, by_os and end.device.os

        found: dict[object, list[str]] = defaultdict(list)
        for link, end in self._site.lossless_ends:
            if value := read(link, end):
                found[group(link, end)].append(value)
        norms = {key: usual(values) or "" for key, values in found.items()}
        return lambda link, end: norms.get(group(link, end), "")

    def priority(self) -> Callable[[Link, End], int]:
        def told(link: Link, end: End) -> str:
            found = end.port.priority
            if found is None and end.fact("dscp_map"):
                found = roce.priority_for(end, self.profile(link).dscp)
            return "" if found is None else str(found)

        norm = self.usual(told)

        def priority(link: Link, end: End) -> int:
            stated = self.profile(link).priority
            return int(norm(link, end) or roce.DEFAULT_PRIORITY) if stated is None else stated

        return priority


def marking(site: Site, tally: Tally) -> None:
    norms = _Norms(site)
    priority_of = norms.priority()

    def judge(link: Link, end: End) -> _Verdict | bool | None:
        if end.fact("roce_mode") == "disabled":
            return _Verdict("has RoCE turned off", f"Turn RoCE on. {_APPLY}")
        if end.fact("trust") not in ("", "dscp"):
            return _Verdict(f"trusts {end.fact('trust')} instead of DSCP", "Make the port trust DSCP.")
        if end.port.priority is None and not end.fact("dscp_map"):
            return None
        dscp, wanted = norms.profile(link).dscp, priority_of(link, end)
        mapped, queue = roce.priority_for(end, dscp), roce.queue_for(end, wanted)
        if mapped not in (None, wanted):
            return _Verdict(f"puts DSCP {dscp} in priority {mapped}, not {wanted}", f"Map DSCP {dscp} to {wanted}.")
        if queue not in (None, wanted):
            return _Verdict(f"puts priority {wanted} in queue {queue}", f"Map priority {wanted} to queue {wanted}.")
        if end.port.priority not in (None, wanted):
            fix = f"Make the hosts mark RoCE with DSCP {dscp}, and each hop map that to priority {wanted}."
            return _Verdict(f"sends most of its traffic in priority {end.port.priority}, not {wanted}", fix)
        return True

    _judge(site, tally, "the port was idle, and its running configuration was not read", judge)


def ecn(site: Site, tally: Tally) -> None:
    norms = _Norms(site)
    priority_of = norms.priority()

    def told(link: Link, end: End) -> str:
        return (
            roce.ecn_of(end, priority_of(link, end)) if end.device.tier and (end.port.facts or end.device.facts) else ""
        )

    norm = norms.usual(told, by_os=True)

    def judge(link: Link, end: End) -> _Verdict | bool | None:
        if not (found := told(link, end)):
            return None if end.device.tier else False
        stated = norms.profile(link).ecn
        whose, wanted = ("the inventory says", stated) if stated else ("the other ports have", norm(link, end))
        return found == wanted or _Verdict(f"has ECN {found}; {whose} {wanted}", f"Set ECN to {wanted}.")

    _judge(site, tally, _NO_CONFIGURATION, judge)


def pfc(site: Site, tally: Tally) -> None:
    norms = _Norms(site)
    priority_of, norm = norms.priority(), norms.usual(lambda link, end: end.fact("pfc_priorities"))

    def judge(link: Link, end: End) -> _Verdict | bool | None:
        if not (found := end.fact("pfc_priorities")):
            return None
        # A fabric that has PFC off throughout is lossy on purpose.
        wanted = norms.profile(link).pfc or (OFF if norm(link, end) == OFF else str(priority_of(link, end)))
        fix = "Turn PFC off." if wanted == OFF else f"Turn PFC on for priority {wanted} alone."
        has = "has PFC off" if found == OFF else f"has PFC on priority {found}"
        return found == wanted or _Verdict(f"{has}, and RoCE needs {wanted}", fix)

    _judge(site, tally, _NO_CONFIGURATION, judge)


def watchdog(site: Site, tally: Tally) -> None:
    norms = _Norms(site)

    def judge(link: Link, end: End) -> _Verdict | bool | None:
        if not end.device.tier or OFF in (end.fact("pfc_priorities"), norms.profile(link).watchdog):
            return False
        if not (found := roce.switched(end.fact("pfc_watchdog"))):
            return None
        return found == ON or _Verdict("has no PFC watchdog", f"Turn the watchdog on. {_APPLY}")

    _judge(site, tally, _NO_CONFIGURATION, judge)


def adaptive_routing(site: Site, tally: Tally) -> None:
    for switch in site.switches:
        if why := next(_unsupported(switch), None):
            tally.fail([switch], why, "Turn adaptive routing off for this switch, and in the inventory.")

    def judge(link: Link, end: End) -> _Verdict | bool | None:
        if not end.device.tier or (end.device.os == SONIC and not end.fact("adaptive_routing")):
            return False
        found, wanted = _is_adaptive(end), roce.wants_adaptive_routing(link, end)
        far = link.lower if end is link.upper else link.upper
        if found is None:
            return None
        if end.port.facts.get("adaptive_routing") == "enabled" and not found:
            return _Verdict("has adaptive routing on, and its switch has it off", "Turn it on for both, or neither.")
        if wanted not in (None, found):
            return _Verdict(f"has adaptive routing {ON if found else OFF}, against the inventory", _APPLY)
        if found and not link.to_host and _is_adaptive(far) is False:
            return _Verdict("has adaptive routing on, and the far end has it off", "Turn it on at both ends.")
        if found and link.to_host and _cannot_reorder(far):
            return _Verdict("routes adaptively to a NIC that cannot reorder packets", "Turn it off for the port.")
        return True

    _judge(site, tally, _NO_CONFIGURATION, judge)


def _is_adaptive(end: End) -> bool | None:
    whole, own = (roce.switched(facts.get("adaptive_routing", "")) for facts in (end.device.facts, end.port.facts))
    return False if whole == OFF else own == ON if own else None


def _unsupported(switch: DeviceView) -> Iterator[str]:
    running = switch.facts.get("adaptive_routing") == "enabled"
    if running or switch.intent.get("adaptive_routing", OFF) != OFF:
        what = f"adaptive routing is {'on' if running else 'planned'} for {switch.name}"
        if switch.os == SONIC:
            yield f"{what}, and community SONiC has none"
        for told in (switch.facts.get("asic", ""), switch.facts.get("model", "")):
            if switch.os in ("", CUMULUS) and _OLD_SWITCH.search(told):
                yield f"{what}, and its {told} is older than Spectrum-4"


def _cannot_reorder(nic: End) -> bool:
    driver = nic.port.facts.get("driver", "mlx5")
    return not driver.startswith("mlx5") or bool(_OLD_NIC.search(nic.port.facts.get("model", "")))
