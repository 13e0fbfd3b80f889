"""Whether each link is up, as fast as it should be, clean, and big enough for the hosts' packets."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache

from grayline.assurance.checks.tally import Site, Tally, listed
from grayline.model.metrics import catalogue
from grayline.model.names import Place
from grayline.model.telemetry.intent import COMPUTE
from grayline.model.topology import DeviceView, PortView
from grayline.topology.wiring import End, Link, gigabits, speed_of, usual

# From here up, lanes use PAM4 and cannot run clean without Reed-Solomon FEC.
_NEEDS_FEC = 200e9
_RESEAT = "Clean and reseat both ends; if that does not help, replace the optic or the cable."
_CABLE_NIC = "Cable the NIC and bring it up, and see that its leaf is running."
_KINDS_OF_HOST = 16


def _live(links: list[Link]) -> list[Link]:
    return [link for link in links if link.up is not False]


def state(site: Site, tally: Tally) -> None:
    for link in site.links:
        if drops := max(link.lower.port.beyond.get("link_downs", 0), link.upper.port.beyond.get("link_downs", 0)):
            tally.fail([link], f"{link} has dropped {drops:g} times in ten minutes", _RESEAT)
        elif link.up:
            tally.ok(link)
        elif link.up is None:
            tally.unknown("neither end reports its state", link)
        elif shut := [end for end in link.ends if end.port.enabled is False]:
            tally.fail([*shut, link], f"{link} is shut at {shut[0]}", "Enable the port, if the link is fit for use.")
        else:
            tally.fail([link], f"{link} is down", _RESEAT)
    _miss_nics(site, tally)


def _miss_nics(site: Site, tally: Tally) -> None:
    """A NIC that never came up has no neighbour, so it is missed only by comparison."""
    cabled = Counter(link.lower.port.name for link in site.compute if link.to_host)
    for host in site.hosts:
        for port in host.ports if host.reporting else ():
            if port.up is False and not port.peer and port.rdma_device and 2 * cabled[port.name] > len(site.hosts):
                nic = End(host, port)
                tally.fail([nic], f"{nic} is down, and most hosts have it cabled", _CABLE_NIC)
    # Nor does ibnetdiscover show a NIC whose cable or whole leaf is missing.
    islands: dict[str, dict[frozenset[str], list[DeviceView]]] = defaultdict(lambda: defaultdict(list))
    for host in site.hosts:
        if links := [link for link in site.above[host.name] if link.network == COMPUTE]:
            island = min(site.islands.of(link.upper.device.name) for link in links)
            islands[island][frozenset(link.lower.port.name for link in links)].append(host)
    for kinds in islands.values():
        common = sorted(kinds, key=lambda nics: -len(kinds[nics]))[:_KINDS_OF_HOST]
        for own, hosts in kinds.items():
            # One with half of the NICs or fewer is another kind of machine.
            fuller = (nics for nics in common if own < nics and 2 * len(own) > len(nics))
            if (full := next(fuller, None)) and len(kinds[full]) > len(hosts):
                for host in hosts:
                    _judge_missing(tally, host, full - own)


def _judge_missing(tally: Tally, host: DeviceView, missing: frozenset[str]) -> None:
    ports = {port.name: port for port in host.ports}
    for name in sorted(missing):
        nic = Place(host.name, name)
        if name not in ports:
            tally.fail([nic], f"{nic} has no link, and most hosts like it have that NIC cabled", _CABLE_NIC)
        elif not ports[name].peer and ports[name].up is not False:
            tally.unknown("no neighbour is seen on a NIC that its peers have cabled", nic)


def speed(site: Site, tally: Tally) -> None:
    for links in map(_live, site.peer_groups):
        normal = usual(link.speed for link in links if link.speed)
        lanes = list(map(_width, links))
        widths = usual(filter(None, lanes))
        for link, width in zip(links, lanes, strict=True):
            stated = speed_of(link.intended("speed"))
            whose = "the inventory says" if stated else "its peers run at"
            if not link.speed:
                tally.unknown("neither end reports its speed", link)
            elif width and widths and width < widths:
                tally.fail([link], f"{link} runs on {width} of {widths} lanes, at {gigabits(link.speed)}", _RESEAT)
            elif (wanted := stated or normal or 0) > link.speed or (stated and stated != link.speed):
                slowest = sorted(link.ends, key=lambda end: end.port.speed or wanted)
                text = f"{link} runs at {gigabits(link.speed)}; {whose} {gigabits(wanted)}"
                tally.fail(slowest, text, "Compare the speed set at both ends with what the optic and cable can do.")
            elif not (link.lower.device.reporting or link.upper.device.reporting):
                tally.unknown("neither end reports its speed", link)
            elif not stated and len(links) == 1:
                tally.unknown("it has no peer, and the inventory gives no speed", link)
            else:
                tally.ok(link)


def _width(link: Link) -> int | None:
    """Of InfiniBand only: Ethernet reaches one speed with several numbers of lanes."""
    if not link.infiniband:
        return None
    return _fewest_lanes(link.lower.port.facts.get("width", ""), link.upper.port.facts.get("width", ""))


@lru_cache(maxsize=256)
def _fewest_lanes(*widths: str) -> int | None:
    told = (width.rstrip("xX") for width in widths)
    return min((int(lanes) for lanes in told if lanes.isdecimal()), default=None)


@lru_cache(maxsize=256)
def fec_mode(text: str) -> str:
    """`rs`, `fc`, `none`, or empty for a mode that is not told, from the many ways in which tools write it."""
    text = text.lower()
    if "rs" in text or "reed" in text:
        return "rs"
    if any(word in text for word in ("fc", "fire", "baser", "base-r")):
        return "fc"
    return "none" if text in ("none", "off") or text.startswith("no") else ""


def _fec_of(port: PortView) -> str:
    return fec_mode(port.facts.get("fec") or port.facts.get("configured_fec", ""))


def fec(site: Site, tally: Tally) -> None:
    for link in site.links:
        if not (_fec_of(link.lower.port) or _fec_of(link.upper.port)):
            if not link.infiniband:
                tally.unknown("neither end reports its FEC mode", link)
            continue
        modes = {end: mode for end in link.ends if (mode := _fec_of(end.port))}
        needed = "rs" if not link.infiniband and (link.speed or 0) >= _NEEDS_FEC else ""
        wanted = link.intended("fec") or needed
        if odd := [end for end, mode in modes.items() if wanted and mode != wanted]:
            text = f"{odd[0]} has FEC {modes[odd[0]]}, and needs {wanted}"
            tally.fail([*odd, link], text, f"Set FEC to {wanted} at both ends.")
        elif len(set(modes.values())) > 1:
            text = " and ".join(f"{end} has FEC {mode}" for end, mode in modes.items())
            tally.fail([link], text, "Set the same FEC mode at both ends.")
        else:
            tally.ok(link)


def _beyond(link: Link, describe: Callable[[str, float], str | None]) -> list[tuple[End, str]]:
    return [(end, text) for end in link.ends for level in end.port.beyond.items() if (text := describe(*level))]


def _signal(what: str, missing: str, describe: Callable[[str, float], str | None]) -> Callable[[Site, Tally], None]:
    def check(site: Site, tally: Tally) -> None:
        for link in _live(site.links):
            lower, upper = link.lower, link.upper
            below = lower.device.reporting and what in lower.port.measured
            above = upper.device.reporting and what in upper.port.measured
            if (lower.port.beyond or upper.port.beyond) and (bad := _beyond(link, describe)):
                tally.fail([bad[0][0], link], "; ".join(f"{end} {text}" for end, text in bad), _RESEAT)
            elif below and above:
                tally.ok(link)
            elif not (below or above):
                tally.unknown(missing, link)
            else:
                # Each end measures only what it receives.
                tally.ok(link)
                blind = upper if below else lower
                tally.unknown("only the far end reports, so the direction toward this one is not seen", blind)

    return check


def _errors(metric: str, value: float) -> str | None:
    if metric in ("rx_power", "link_downs") or (known := catalogue().get(metric)) is None:
        return None
    return f"has a {known.text} of {value:g}" if known.unit == "ratio" else f"counts {value:g} {known.text} a second"


errors = _signal("errors", "no error rate is known; counters need two readings", _errors)
light = _signal(
    "light",
    "neither end reports its light; a copper cable has none",
    lambda metric, value: f"receives only {value:g} dBm" if metric == "rx_power" else None,
)


def mtu_of(end: End) -> int | None:
    if end.port.mtu:
        return end.port.mtu
    configured = end.port.facts.get("configured_mtu", "")
    return int(configured) if configured.isdecimal() else None


def mtu(site: Site, tally: Tally) -> None:
    """A host's MTU is what it sends. A switch's is a ceiling, so it may be higher, and must not be lower."""
    groups = [[link for link in links if not link.infiniband] for links in site.peer_groups]
    sent = [usual(size for link in links if link.to_host and (size := mtu_of(link.lower))) or 0 for links in groups]
    largest: Counter[tuple[str, str]] = Counter()
    for links, size in zip(groups, sent, strict=True):
        for link in links[:1]:
            path = site.islands.of(link.upper.device.name), link.network
            largest[path] = max(largest[path], size)
    for links, size in zip(groups, sent, strict=True):
        if links:
            _judge_mtus(tally, links, size, largest[site.islands.of(links[0].upper.device.name), links[0].network])
    # A fabric that is left at 1500 throughout agrees with itself.
    if sizes := sorted(set(sent) - {0}):
        tally.remark = f"hosts send {listed(sizes)}"


def _judge_mtus(tally: Tally, peers: list[Link], normal: int, crossing: int) -> None:
    ceiling = usual(size for link in peers for end in link.ends if end.device.tier and (size := mtu_of(end))) or 0
    for link in peers:
        sent = int(link.intended("host_mtu") or min((link.to_host and mtu_of(link.lower)) or crossing, crossing))
        if link.to_host:
            _judge_host_mtu(tally, link, normal)
        else:
            _judge_switch_mtu(tally, link, link.lower, sent, ceiling)
        _judge_switch_mtu(tally, link, link.upper, sent, ceiling)


def _judge_host_mtu(tally: Tally, link: Link, normal: int) -> None:
    nic, stated = link.lower, link.intended("host_mtu")
    size, wanted = mtu_of(nic), int(stated or normal)
    if size is None:
        tally.unknown("the port does not report its MTU", nic)
    elif size < wanted or (size > wanted and (stated or size > (mtu_of(link.upper) or size))):
        whose = "the inventory says" if stated else "the other hosts have"
        text = f"{nic} has an MTU of {size}; {whose} {wanted}"
        tally.fail([nic, link], text, f"Set the MTU of {nic} to {wanted}.")
    else:
        tally.ok(nic)


def _judge_switch_mtu(tally: Tally, link: Link, end: End, sent: int, ceiling: int) -> None:
    size, stated = mtu_of(end), link.mtu_at(end)
    needed = sent and sent + int(end.intended("mtu_overhead") or 0)
    if size is None:
        tally.unknown("the port does not report its MTU", end)
        return
    if size < needed:
        why = f"hosts send {sent}" + (f", which this switch counts as {needed}" if needed > sent else "")
    elif stated and size != int(stated):
        why = f"the inventory says {stated}"
    elif not (needed or stated) and size < ceiling:
        why = f"its peers have {ceiling}"
    else:
        tally.ok(end)
        return
    wanted = max(int(stated or ceiling), needed)
    tally.fail([end, link], f"{end} has an MTU of {size}; {why}", f"Set the MTU of {end} to {wanted}.")
