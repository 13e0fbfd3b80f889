import json
import lzma

import pytest

from grayline.simulator import EVERYDAY, Shape, Simulation, SimulatorError, capture_lines, scenario, write_capture
from grayline.simulator.counters import Count


def growth(simulation, ms=20_000):
    before = simulation.counters.values.copy()
    simulation.advance(simulation.now + ms)
    return simulation.counters.values - before


def test_a_seed_fixes_the_capture():
    def run(seed):
        return list(capture_lines(scenario("link_down", seed=seed, after_ms=5_000, harmless=EVERYDAY), 20_000))

    assert run(1) == run(1) != run(2)


@pytest.mark.parametrize("platform", ["sonic", "cumulus"])
def test_a_capture_has_every_source_in_time_order_and_its_truth(tmp_path, platform):
    simulation = scenario("session_down", Shape(platform=platform), after_ms=10_000)
    write_capture(tmp_path / "run.jsonl.xz", simulation, 20_000)
    lines = [json.loads(line) for line in lzma.decompress((tmp_path / "run.jsonl.xz").read_bytes()).splitlines()]
    assert {line["source"] for line in lines} == {"gnmi", "prometheus", "syslog", "lldpctl", "slurm", "inventory"}
    assert [line["time"] for line in lines] == sorted(line["time"] for line in lines)
    (fault,) = json.loads((tmp_path / "run.truth.json").read_text())["faults"]
    assert (fault["kinds"], fault["start"]) == (["session_down"], "2026-03-02T10:00:10.000Z")


def test_backpressure_shows_at_the_receiver_its_port_its_senders_and_its_job_alone():
    simulation = Simulation()
    nic = simulation.fabric.port("node03", "mlx5_0").index
    fault = simulation.inject("receiver_backpressure", "node03", "mlx5_0")
    grown = growth(simulation)
    assert grown[Count.OUT_OF_BUFFER].nonzero()[0].tolist() == [nic]
    assert grown[Count.RNR_NAKS, nic] == 0
    assert grown[Count.RNR_NAKS].sum() == grown[Count.OUT_OF_BUFFER, nic]
    assert grown[Count.RX_PAUSE_US].argmax() == simulation.fabric.peer[nic]
    slow = [str(job.id) for job in simulation.scheduler.running if job.last_step_seconds > 1.1 * job.step_seconds]
    assert slow == fault.truth.jobs != []
    simulation.clear(fault)
    assert not growth(simulation)[Count.OUT_OF_BUFFER].any()


def test_a_lost_session_moves_traffic_to_the_other_uplinks():
    simulation = Simulation()
    lost, *others = simulation.fabric.uplinks[0].ravel()
    simulation.inject("session_down", "leaf1-r0", simulation.fabric.ports[lost].name)
    sent = growth(simulation)[Count.TX_BYTES]
    assert simulation.links.up[lost]
    assert sent[lost] < 1e5
    assert sent[others].sum() == pytest.approx(sent[simulation.fabric.port("node03", "mlx5_0").index] * 2, rel=0.02)


def test_a_restart_drops_neighbours_then_boots_with_fresh_counters():
    simulation = Simulation()
    spine = simulation.fabric.device("spine1")
    simulation.inject("switch_restart", "spine1", duration_ms=10_000)
    assert not simulation.links.up[simulation.fabric.peer[spine.ports]].any()
    assert spine.index not in {line.device for line in simulation.journal.drain()}
    simulation.advance(simulation.now + 10_000)
    assert not simulation.counters.values[Count.TX_BYTES, spine.ports].any()
    assert "Linux version" in "".join(line.message for line in simulation.journal.drain())
    simulation.advance(simulation.now + 5_000)
    assert simulation.links.established[spine.ports].all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("flood",), "no fault"),
        (("link_down", "x", "y"), "no device"),
        (("session_down", "node01", "mlx5_0"), "cannot"),
    ],
)
def test_an_impossible_fault_is_refused(arguments, message):
    with pytest.raises(SimulatorError, match=message):
        Simulation().inject(*arguments)
