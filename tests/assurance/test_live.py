import asyncio
import copy
import json
from types import SimpleNamespace

import msgspec
import pytest

from grayline.assurance.checks import CHECKS, Examination, run_checks
from grayline.cli.clients.gateway import login
from grayline.cli.clients.topology import live_fabric
from grayline.cli.main import main
from grayline.gateway.readmodel import topology_pages
from grayline.model.encoding.interning import Sharer
from grayline.model.errors import GraylineError
from grayline.model.telemetry.facts import Job
from grayline.model.topology import Health, TopologyEvent
from grayline.processor.worker import acceptance
from grayline.processor.worker.acceptance import (
    MIN_REST_SECONDS,
    PAUSE_FACTOR,
    REST_FACTOR,
    Auditor,
    keep_checking,
    sleep_past_tick,
)
from grayline.runtime.topics.handles import ACCEPTANCE
from grayline.simulator import Shape
from grayline.simulator.live import LiveFabric
from tests.assurance.fabrics import Fabric
from tests.support.changes.change_rig import Rig, SimulatedSwitch, running_rig
from tests.support.changes.small_fabric import POLICY, set_device, set_port
from tests.support.changes.small_fabric import fabric as rig_fabric
from tests.support.collection.readers import reading_with
from tests.support.deployments import eventually, records
from tests.support.gateways import gateway_alone, gateway_settings, live_site, until


def shown(tick, devices):
    """As the correlator shows its topology."""
    by_name = {device.name: copy.deepcopy(device) for device in devices}
    checksums = {name: msgspec.msgpack.encode(device) for name, device in by_name.items()}
    return SimpleNamespace(tick=tick, checksums=checksums, devices=lambda names: map(by_name.get, names))


async def test_the_checks_run_only_after_a_change_and_a_rest_and_pause_between_steps(monkeypatch):
    fabric, clock, pauses, run = Fabric(), SimpleNamespace(now=0, step=0), [], Examination.run

    def slowly(examination, check):
        clock.now += clock.step
        run(examination, check)

    async def sleep(seconds):
        pauses.append(seconds)
        clock.now += seconds

    async def tick(at):
        clock.now = at
        return await auditor.catch_up(lambda: shown(fabric.view.tick, fabric.view.devices.values()))

    monkeypatch.setattr(Examination, "run", slowly)
    auditor = Auditor(lambda: clock.now, sleep)
    assert await tick(0)
    assert await auditor.check() == run_checks(fabric.view)
    fabric.set("spine-a1:swp1", facts={"description": "read by no check"})
    assert not await tick(1000)
    fabric.set("spine-a1:swp1", mtu=1500)
    assert not await tick(MIN_REST_SECONDS - 1)
    assert await tick(MIN_REST_SECONDS)
    clock.step = 1
    assert [check.id for check in (await auditor.check()).failed] == ["mtu"]
    assert pauses.count(PAUSE_FACTOR) == len(CHECKS) - 1
    fabric.set("spine-a1:swp1", mtu=9216)
    rested = clock.now + len(CHECKS) * REST_FACTOR
    assert not await tick(rested - 1)
    assert await tick(rested)


@pytest.mark.parametrize(
    ("asked_at", "late_by", "woken_at"),
    [(101, 0.5, 102), (103.5, 0.5, 105.5), (103.5, 4.5, 108), (103.5, 600, 104.5), (103.5, -600, 104.5)],
)
async def test_no_step_begins_while_a_tick_is_due_unless_ticks_are_always_late(asked_at, late_by, woken_at):
    clock = SimpleNamespace(now=asked_at)

    async def sleep(seconds):
        clock.now += seconds

    def source():
        return SimpleNamespace(tick=(clock.now - late_by) // 5 * 5000)

    await sleep_past_tick(source, 1, lambda: clock.now, sleep)
    assert clock.now == pytest.approx(woken_at, abs=0.11)


def test_ports_that_are_alike_share_their_memory():
    fabric, sharer = Fabric(), Sharer()
    fabric.set("spine-a1:swp1", mtu=1500, planned=None, beyond={"raw_ber": 1.0}, facts={"fec": "none"})
    shared = {name: sharer.device(copy.deepcopy(each)) for name, each in fabric.view.devices.items()}
    assert shared == fabric.view.devices
    one, other = shared["leaf-a0"].ports[0], shared["spine-a2"].ports[1]
    assert one.facts is other.facts
    assert one.seen is one.peer


def test_the_live_fabric_comes_whole_from_the_gateway_and_never_in_part(stack, monkeypatch):
    fabric = Fabric()
    fabric.set("spine-a1:swp1", mtu=1500)
    job, health = Job(2, "7", "running", ("node1",)), Health(slowdowns={"7": 0.5})
    events = [TopologyEvent(2, device=each) for each in fabric.view.devices.values()]
    monkeypatch.setattr(topology_pages, "PORTS_PER_PAGE", 10)
    with gateway_alone(gateway_settings(stack)) as site:
        reader, known = login(site.settings.gateway), site.gateway.reads.map
        with pytest.raises(GraylineError, match="no topology yet"):
            live_fabric(reader)
        for event in (*events, TopologyEvent(2, job=job), TopologyEvent(2, health=health)):
            known.apply(event)
        assert len(site.get("topology")["devices"]) < len(events)
        view = live_fabric(reader)
        assert (view.devices, view.jobs, view.health, view.tick) == (fabric.view.devices, {"7": job}, health, 2)
        known.catching_up = True
        with pytest.raises(GraylineError, match="only part of the fabric"):
            live_fabric(reader)


async def test_drift_is_reported_and_mended_as_a_governed_change(stack, tmp_path, monkeypatch, capfd):
    switch, scripted = SimulatedSwitch(), Rig.topology

    def topology(rig):
        """The lab's leaf should have an MTU of 9000 on one uplink, and so should a spine in production."""
        events = scripted(rig)
        view = rig_fabric(events[-1].tick)
        set_device(view, "leaf1", intent={"group": "lab"})
        set_port(view, "leaf1:Ethernet8", mtu=9000 if switch.set_count else 9216, intent={"mtu": "9000"})
        set_port(view, "spine1:Ethernet0", mtu=9216)
        return [*(TopologyEvent(view.tick, device=device) for device in view.devices.values()), events[-1]]

    monkeypatch.setattr(Rig, "topology", topology)
    monkeypatch.setattr(acceptance, "MIN_REST_SECONDS", 0)
    policy = POLICY.replace("shut_port, enable_port", "set_mtu")
    async with switch.serving(), running_rig(stack, tmp_path, switch, policy) as rig:
        await rig.start("gateway")

        async def command(*arguments):
            capfd.readouterr()
            status = await asyncio.to_thread(main, [*arguments, "--json", "--config", str(rig.settings_file)])
            return status, json.loads(capfd.readouterr().out)

        async def published(summary):
            reports = await records(rig.settings.kafka, ACCEPTANCE)
            return reports and next(each for each in reports[-1].checks if each.id == "mtu").summary.startswith(summary)

        def correlated():
            *devices, end = rig.topology()
            return shown(end.tick, (each.device for each in devices))

        rig.tasks["checks"] = asyncio.create_task(keep_checking(rig, correlated))
        await rig.until(lambda: published("2 problems"))
        status, report = await command("check", "--only", "mtu")
        assert (status, len(report["checks"][0]["problems"])) == (1, 2)
        assert (await command("whatif", "--switch", "spine1"))[1]["capacity"][0]["after"] == 0.5

        status, step = await command("plan", "promote", "--as", "netops")
        assert (status, step["group"], [change["action"]["value"] for change in step["changes"]]) == (
            0,
            "lab",
            ["9000"],
        )
        offered = await rig.change("awaiting_approval")
        assert (offered.proposed_by, switch.set_count) == ("netops", 0)
        await rig.person("oncall").approve(offered)
        await rig.change("done")
        await rig.until(lambda: published("1 problem"))

        _, step = await command("plan", "promote", "--as", "netops")
        assert (step["state"], step["group"], step["changes"]) == ("waiting", "production", [])
        _, step = await command("plan", "promote", "--soak", "0", "--dry-run")
        assert [drift["device"] for drift in step["drift"]] == ["spine1"]


async def test_the_collector_reads_a_sonic_switchs_configuration(monkeypatch):
    monkeypatch.setattr("grayline.collector.live.polling.http._LONGEST_STAGGER_SECONDS", 0.1)
    async with LiveFabric(Shape(units=1, rails=1, hosts_per_unit=2)) as fabric:
        leaf = fabric.endpoints.switches[0]
        login = {"username": leaf.read_only.username, "password": leaf.read_only.password}
        target = {"address": leaf.address, "profile": "sonic", "tls": {"ca_file": leaf.ca_file}, **login}
        async with reading_with(gnmi={leaf.name: target}) as reading:

            def told():
                facts = (fact for batch in reading.batches() for fact in batch.facts.attributes)
                return {fact.name: fact.value for fact in facts if fact.component == "Ethernet0"}

            facts = await eventually(told)
    assert (facts["pfc_priorities"], facts["pfc_watchdog"], facts["ecn_profiles"]) == (
        "3",
        "enabled",
        "3=AZURE_LOSSLESS",
    )


def test_the_gateway_serves_the_latest_report(stack, tmp_path):
    fabric = Fabric()
    with live_site(stack, tmp_path) as site:
        assert site.get("acceptance")["report"] is None
        for mtu, status in ((1500, "failed"), (9216, "passed")):
            fabric.set("spine-a1:swp1", mtu=mtu)
            site.background.run(site.rig.producer.send(ACCEPTANCE.message(run_checks(fabric.view), key="report")))
            until(lambda status=status: (site.get("acceptance")["report"] or {}).get("status") == status)
