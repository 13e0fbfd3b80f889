import json
from types import SimpleNamespace

import pytest

from benchmarks import detection
from benchmarks.judging import judge
from benchmarks.trials import PAIR, ROTA, plan
from grayline.model.clock import to_datetime
from grayline.model.names import Place
from grayline.simulator import KINDS, Simulation

LINK = [Place("node01", "enp26s0np0"), Place("leaf1-r0", "Ethernet0")]


@pytest.fixture
def fault():
    return Simulation().inject("link_down", "node01", "mlx5_0")


def page(fault, after_s=20, **changes):
    right = {"kind": "link_down", "root_cause": LINK, "jobs": fault.truth.jobs}
    return SimpleNamespace(opened_at=to_datetime(fault.start + after_s * 1000), **right | changes)


@pytest.mark.parametrize(
    ("changes", "outcome", "extras"),
    [
        ({}, "found", 0),
        ({"jobs": []}, "wrong_jobs", 0),
        ({"root_cause": LINK[:1]}, "wrong_cause", 0),
        ({"root_cause": []}, "wrong_cause", 0),
        ({"kind": "link_flap"}, "wrong_kind", 0),
        ({"kind": "ssd_wear", "root_cause": [Place("node08", "nvme0")], "jobs": []}, "missed", 1),
        ({"after_s": -5}, "missed", 1),
        ({"after_s": 301}, "missed", 1),
    ],
)
def test_a_page_is_judged_against_the_truth(fault, changes, outcome, extras):
    (verdict,), extra = judge([fault], [page(fault, **changes)], fault.start - 60_000)
    assert (verdict.outcome, len(extra)) == (outcome, extras)


def test_the_best_page_counts_and_the_other_is_extra(fault):
    wrong, right = page(fault, 10, jobs=fault.truth.jobs + fault.truth.unaffected_jobs), page(fault, 30)
    (verdict,), extra = judge([fault], [wrong, right], fault.start)
    assert (verdict.outcome, verdict.delay_s, extra) == ("found", 30, [wrong])


def test_every_kind_is_played_and_a_seed_fixes_its_trial():
    def drawn(seed, kind):
        simulation = plan(seed, kind).simulation
        return simulation.fabric.shape, [(f.kind, f.variant, f.strength, f.start) for f in simulation.faults]

    assert set(KINDS) <= set(ROTA)
    for seed, kind in enumerate(ROTA):
        assert drawn(seed, kind) == drawn(seed, kind) != drawn(seed + 1, kind)
    assert len(drawn(0, PAIR)[1]) == 2


def test_a_run_can_be_replayed_and_kept(tmp_path, capsys):
    assert detection.main(["--kind", "link_down", "--replay", "1", "--json", "--save", str(tmp_path / "a.jsonl")]) == 0
    assert json.loads(capsys.readouterr().out)["kinds"]["link_down"]["found"] == 1
    assert json.loads((tmp_path / "a.truth.json").read_text())["faults"][0]["kinds"] == ["link_down"]
