"""Whether an InfiniBand subnet would outlast its manager."""

from collections import defaultdict

from grayline.assurance.checks.tally import Site, Tally, listed
from grayline.model.names import Place

_START = "Start a second subnet manager on another host, with a lower priority."


def subnet_manager(site: Site, tally: Tally) -> None:
    asked = {
        device.name: {name: facts for name, facts in device.parts.items() if "sm_lid" in facts}
        for device in site.devices
    }
    asked = {name: managers for name, managers in asked.items() if managers}
    if not asked:
        if not site.links or any(link.infiniband for link in site.links):
            tally.unknown("no output of sminfo was given")
        return
    everything: dict[str, dict[str, str]] = defaultdict(dict)
    for name, facts in (each for managers in asked.values() for each in managers.items()):
        everything[name] |= facts
    # With several masters there are several subnets, and each host that asked speaks for its own.
    if sum(facts.get("sm_state") == "master" for facts in everything.values()) <= 1:
        asked = {min(asked): everything}
    hosts = {lid: device.name for device in site.hosts for port in device.ports if (lid := port.facts.get("lid"))}
    for device, managers in asked.items():
        _judge(tally, device, managers, hosts if len(asked) == 1 else {})


def _judge(tally: Tally, device: str, managers: dict[str, dict[str, str]], hosts: dict[str, str]) -> None:
    def lids(state: str) -> list[str]:
        return [facts["sm_lid"] for facts in managers.values() if facts.get("sm_state", "listed") == state]

    def place(lid: str) -> Place:
        return Place(hosts[lid]) if lid in hosts else Place(device, f"sm-lid-{lid}")

    masters, standbys = lids("master"), lids("standby")
    everyone = [place(facts["sm_lid"]) for facts in managers.values()]
    if len(masters) > 1:
        text = f"the subnet managers at LIDs {listed(masters)} are all master"
        tally.fail(map(place, masters), text, "Give them different priorities, and check that they reach each other.")
    elif not masters and lids("listed"):
        tally.unknown("sminfo was not run for every LID that saquery lists", *everyone)
    elif not masters:
        tally.fail(everyone, "no subnet manager is master", "Read their logs; the subnet is not being managed.")
    elif any(place(lid) != place(masters[0]) for lid in standbys):
        tally.ok(*everyone)
    elif standbys:
        tally.fail(everyone, f"master and standby both run on {place(masters[0])}", _START)
    elif lids("listed") or not any("sm_listed" in facts for facts in managers.values()):
        tally.unknown("only the master was asked; add `saquery -s`, and sminfo for each LID that it lists", *everyone)
    else:
        tally.fail(everyone, f"the subnet manager at LID {masters[0]} has no standby", _START)
