"""The whole demo, as processes on real Kafka and PostgreSQL, on the wall clock."""

import msgspec
import pytest

from grayline.cli.run import SERVICES
from grayline.local.demo.faults import inject_clear_of, places_of, shortfall
from grayline.model.names import Place
from grayline.simulator import KINDS
from grayline.simulator.live import LiveFabric
from tests.support.commands import User
from tests.support.findings import incident


@pytest.mark.timeout(900)
def test_the_story_plays_and_a_second_start_keeps_it_and_fails_on_a_forbidden_change(tmp_path):
    user = User(tmp_path)
    with user.started("demo", "--headless") as demo:
        demo.says("A healthy fabric")
        assert demo.services() == set(SERVICES)
        assert demo.ends() == 0, demo.output
    for told in ("cannot drain", "Approved by oncall", "admin_status down", "2 pages in all"):
        assert told in demo.output

    with user.started("demo", "--headless") as demo:
        demo.says("A healthy fabric")
        (tmp_path / "grayline/demo/policy.yaml").write_text("{version: 1, dry_run: false, rules: []}")
        paged = [each for each in user.listed("incidents") if each["severity"] != "info"]
        assert sorted(each["kind"] for each in paged) == ["receiver_backpressure", "session_down"]
        [change] = user.listed("changes")
        assert (change["state"], change["approvals"][0]["by"]) == ("done", "oncall")
        assert demo.ends() == 1, demo.output
    assert "did not happen: a port shutdown that waits for approval" in demo.output
    assert "no rule of the policy allows this" in demo.output
    assert not [each for each in paged if each["id"][:8] in demo.output]


def test_a_platform_that_is_not_simulated_is_refused_before_anything_starts(tmp_path):
    result = User(tmp_path).run("demo", "--platform", "dell-sonic")
    assert result.returncode == 2
    assert "no dell-sonic switches" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_keeps_clear_of_open_incidents(kind):
    first = places_of(inject_clear_of(LiveFabric(), kind, []).truth)
    second = inject_clear_of(LiveFabric(), kind, first)
    assert second is None or set(first).isdisjoint(places_of(second.truth))


def test_a_fault_takes_the_last_free_place_and_then_waits():
    fabric = LiveFabric()
    *taken, last = [Place(switch.name) for switch in fabric.simulation.fabric.switches]
    assert inject_clear_of(fabric, "switch_restart", [*taken, last]) is None
    assert places_of(inject_clear_of(fabric, "switch_restart", taken).truth) == [last]


def test_an_incident_must_match_the_truth():
    fault = LiveFabric().inject("receiver_backpressure")
    truth = fault.truth
    right = msgspec.structs.replace(incident(), kind=fault.kind, root_cause=places_of(truth), jobs=truth.jobs)
    assert shortfall(right, fault) is None
    for mistake, named in [
        ({"kind": "link_down"}, "kind"),
        ({"root_cause": []}, "blames nothing"),
        ({"root_cause": [*right.root_cause, Place("spine1")]}, "spine1"),
        ({"jobs": []}, "leaves out"),
        ({"jobs": truth.jobs + truth.unaffected_jobs}, "not affected"),
    ]:
        assert named in shortfall(msgspec.structs.replace(right, **mistake), fault)
