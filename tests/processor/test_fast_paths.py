"""What is done piece by piece or in bulk for speed gives what the plain way gives."""

import re
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from grayline import processor
from grayline.model.clock import TICK
from grayline.model.encoding import snapshots
from grayline.model.encoding.packed import Packer
from grayline.model.metrics import catalogue
from grayline.model.names import Place
from grayline.model.telemetry.batches import TelemetryBatch
from grayline.model.telemetry.facts import Alias, Attribute, Facts, Job, Neighbour, Session
from grayline.model.telemetry.polls import Layout, Poll
from grayline.model.tuning import Tuning
from grayline.processor import timelines
from grayline.processor.correlator import Correlator
from grayline.processor.detect import packing, stretches
from grayline.processor.detect.detector import Detector
from grayline.processor.detect.standing import StandingFacts
from grayline.processor.series import Array, group_medians
from grayline.processor.worker.checkpoint_schedule import CheckpointSchedule
from grayline.runtime.topics.handles import DIGESTS, TELEMETRY
from grayline.topology.records import Records
from grayline.topology.resolved import ResolvedGraph

START = 1_800_000_000_000
DEVICES, PORTS = ["a", "b", "c", "d"], ["p1", "ens2", "eth0"]
devices, ports = st.sampled_from(DEVICES), st.sampled_from(PORTS)
far_ends = st.sampled_from([*PORTS, "7", "x"])
cables = st.builds(Neighbour, st.integers(0, 3), devices, ports, devices, far_ends, st.just(""), st.booleans())
aliases = st.builds(Alias, st.just(0), devices, ports, st.sampled_from(["7", "x"]))
roles = st.builds(
    Attribute, st.just(0), devices, st.just(""), st.just("role"), st.sampled_from(["host", "leaf", "oob", "?", ""])
)
news = st.builds(Facts, st.lists(cables, max_size=3), st.lists(aliases, max_size=1), st.lists(roles, max_size=1))


def said_of(graph, device):
    return graph.cables(device), graph.tier(device), graph.role(device), graph.uplinks(device)


@settings(max_examples=300)
@given(st.lists(st.tuples(news, st.sets(devices, max_size=1)), max_size=8))
def test_a_graph_that_follows_changes_equals_one_built_afresh(rounds):
    records = Records()
    graph = ResolvedGraph(records)
    for facts, left in rounds:
        before = {device: said_of(graph, device) for device in DEVICES}
        records.learn(facts)
        records.forget(left)
        changed = graph.update(records.touched)
        records.touched = set()
        fresh = ResolvedGraph(records)
        for device in DEVICES:
            assert said_of(graph, device) == said_of(fresh, device)
            assert graph.hosts_below(device) == fresh.hosts_below(device)
            assert all(graph.peer(Place(device, port)) == fresh.peer(Place(device, port)) for port in PORTS)
            assert device in changed or said_of(graph, device)[:2] == before[device][:2]


def digests_of_unruly_counters():
    random, detector = np.random.default_rng(5), Detector(0, 1, Tuning())
    metrics = ["crc_errors", "link_downs", "mtu", "oper_up", "pfc_rx_seconds:3", "pfc_rx_seconds:4", "tx_packets"]
    totals, found = np.zeros((40, len(metrics))), []
    for number in range(1, 30):
        totals += random.choice([0, 0, 1, 300], totals.shape)
        readings = np.where(random.random(totals.shape) < 0.1, random.choice([0, -1, np.nan], totals.shape), totals)
        samples = [(f"p{row}", metrics[column], value) for (row, column), value in np.ndenumerate(readings)]
        found += digests(detector, number, samples)
    return found


def test_working_on_one_metric_at_a_time_gives_what_working_on_all_at_once_gives(monkeypatch):
    together = digests_of_unruly_counters()
    monkeypatch.setattr(stretches, "_WORTH_ITS_OWN", 37)
    monkeypatch.setattr(stretches, "LONGEST", 16)
    assert digests_of_unruly_counters() == together
    assert {anomaly.active for digest in together for anomaly in digest.anomalies} == {True, False}


@given(st.lists(st.tuples(st.sampled_from([0, 2, 300]), st.floats(-9, 9) | st.just(np.nan)), min_size=1))
def test_group_medians_are_medians(members):
    groups, values = map(np.array, zip(*members, strict=True))
    known = [[value for group, value in members if group == own and value == value] for own in groups]
    plain = [median(each) if len(each) >= 2 and own == own else np.nan for each, own in zip(known, values, strict=True)]
    np.testing.assert_array_equal(group_medians(groups, values, 2), plain)


def test_history_keeps_the_times_of_quick_and_slow_polls():
    detector, correlator, times = Detector(0, 1, Tuning()), Correlator(Tuning()), []
    for number, gap in enumerate([10_007] * 40 + [300_400, 61_000, 9_999]):
        times.append((times[-1] if times else START) + gap)
        tick = times[-1] // TICK * TICK + TICK
        batch = TelemetryBatch(shard=0, shards=1, run=1, sequence=number, tick=tick, complete=True)
        batch.polls = [Poll.of("sw", times[-1], [("p1", "mtu", 9000 + number)])]
        correlator.accept(*detector.accept(batch, tick))
    history = correlator.fabric.series.history(Place("sw", "p1"), "mtu")
    assert history[-3:] == list(zip(times[-3:], [9040, 9041, 9042], strict=True))
    assert [time for time, _ in history] == times[-16:]


def test_series_share_a_timeline_again_once_their_missed_polls_are_forgotten(monkeypatch):
    monkeypatch.setattr(timelines, "_LEAST_SPARE", 0)
    random, detector, correlator, sent = np.random.default_rng(1), Detector(0, 1, Tuning()), Correlator(Tuning()), {}
    counts = []
    for number in range(1, 140):
        ports = [f"p{port}" for port in range(30) if number > 40 or random.random() < 0.8]
        correlator.accept(*digests(detector, number, [(port, "gpu_power", number) for port in ports]))
        for port in ports:
            sent.setdefault(port, []).append((START + number * TICK - 1, number))
        assert all(
            correlator.fabric.series.history(Place("sw", port), "gpu_power") == sent[port][-16:] for port in sent
        )
        counts.append(len(set(correlator.fabric.series.metrics["gpu_power"].timelines[: len(sent)].tolist())))
        if number % 50 == 0:
            correlator = Correlator(Tuning(), correlator.snapshot())
    assert (counts[39] > 20, counts[-1]) == (True, 1)


def digests(detector, number, samples=(), facts=None):
    tick = START + number * TICK
    batch = TelemetryBatch(shard=0, shards=1, run=1, sequence=number, tick=tick, complete=True, facts=facts or Facts())
    batch.polls = [Poll.of("sw", tick - 1, samples)] if samples else []
    return detector.accept(batch, tick)


def test_samples_after_a_lost_part_of_a_tick_are_not_measured(monkeypatch):
    monkeypatch.setattr(packing, "NAME_BYTES_PER_PART", 10)
    detector, correlator = Detector(0, 1, Tuning()), Correlator(Tuning())
    samples = [(f"p{number}", "gpu_power", number) for number in range(4)]
    for digest in digests(detector, 1, samples)[1:]:
        correlator.accept(digest)
    assert (correlator.fabric.tick, correlator.fabric.series.places("sw", "gpu_power")) == (START + TICK, [])
    for digest in digests(detector, 2, samples):
        correlator.accept(digest)
    assert correlator.fabric.series.value(Place("sw", "p3"), "gpu_power") == 3


def test_samples_cross_the_wire_whole_however_their_times_and_parts_fall(monkeypatch):
    monkeypatch.setattr(packing, "CELL_BYTES_PER_PART", 300)
    monkeypatch.setattr(packing, "LONGEST", 7)
    random, detector, correlator, sent = np.random.default_rng(3), Detector(0, 1, Tuning()), Correlator(Tuning()), {}
    for number in range(1, 6):
        tick = START + number * TICK
        batch = TelemetryBatch(shard=0, shards=1, run=1, sequence=number, tick=tick, complete=True)
        for device in random.permutation(DEVICES).tolist():
            ports = range(12 + number) if device < "c" else random.permutation(20)[:15].tolist()
            series = [(f"p{port}", metric) for port in ports for metric in ("gpu_clock", "gpu_power")]
            values = random.integers(1, 9000, len(series)).astype("<f8")
            times = tick - random.integers(1, 3, len(series) if device in "ac" else 1)
            batch.polls.append(Poll(device, Layout.of(series), values.tobytes(), times.tobytes()))
            for (port, metric), *point in zip(series, np.resize(times, len(series)), values, strict=True):
                sent.setdefault((Place(device, port), metric), []).append(tuple(point))
        received = TELEMETRY.codec.decode(TELEMETRY.codec.encode(batch))
        assert received == batch
        parts = detector.accept(received, tick)
        assert len(parts) > 3
        for digest in parts:
            correlator.accept(DIGESTS.codec.decode(DIGESTS.codec.encode(digest)))
    assert {series: correlator.fabric.series.history(*series) for series in sent} == sent
    assert sum(each.size for each in correlator.fabric.series.metrics.values()) == len(sent)


def test_a_block_that_claims_an_impossible_size_is_refused_before_memory_is_taken():
    with pytest.raises(ValueError, match="claim to unpack to 2000000000"):
        Packer(list[int], None).unpack((2_000_000_000).to_bytes(4, "little") + b"\x10\x90")


sessions = st.builds(Session, st.just(0), st.sampled_from("ab"), st.just("bgp"), st.sampled_from("xy"), st.booleans())


@settings(max_examples=200)
@given(st.lists(st.tuples(st.lists(sessions, max_size=3), st.integers(1, 3)), max_size=6))
def test_skipping_a_repeated_report_gives_what_comparing_each_fact_gives(reports):
    standing, last, clock = StandingFacts(), {}, count()
    for report in (report for report, repeats in reports for _ in range(repeats)):
        facts = [replace(fact, time=next(clock)) for fact in report]
        changed = {(each.device, each.peer) for each in facts if last.get((each.device, each.peer)) != each.up}
        last |= {(each.device, each.peer): each.up for each in facts}
        news = standing.news(Facts(sessions=facts), []).sessions
        expected = [each for each in facts if (each.device, each.peer) in changed]
        assert sorted(news, key=lambda each: each.device) == sorted(expected, key=lambda each: each.device)


def test_no_diagnosis_asks_for_a_metric_that_never_reaches_it():
    withheld = {name for name, metric in catalogue().items() if not metric.judged}
    folders = (Path(processor.__file__).parent / name for name in ("state", "symptoms", "diagnose", "faults"))
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".yaml")]
    words = {word for file in files for word in re.findall(r"\w+", file.read_text())}
    assert {"crc_errors", "ecn_share"} <= words
    assert withheld
    assert not withheld & words


def test_the_correlator_outlasts_a_silence_in_which_it_forgets_every_series():
    detector, correlator = Detector(0, 1, Tuning()), Correlator(Tuning())
    facts = Facts([Neighbour(START, "sw", "p1", "node", "ens1")], jobs=[Job(START, "7", "running", ("node",))])
    correlator.accept(*digests(detector, 1, [("p1", metric, 1) for metric in ("oper_up", "ecn_share", "speed")], facts))
    for number in range(1080, 1090):
        outputs = correlator.accept(*digests(detector, number))
        assert [finding.summary for finding in outputs[-1].findings if "is failing" in finding.summary] == []
        correlator = Correlator(Tuning(), correlator.snapshot())
    assert correlator.fabric.series.metrics_of("sw") == set()


def test_a_snapshot_of_large_arrays_comes_in_pieces_and_reads_back():
    state = {"wide": np.arange(3_000_000, dtype="<f4").reshape(2, -1)[:, :1_200_000], "none": np.empty(0, "?")}
    assert max(map(len, snapshots.frames(state))) < 3 << 20
    restored = snapshots.load(snapshots.save(state), dict[str, Array])
    assert all(np.array_equal(restored[name], array) for name, array in state.items())


def test_a_large_state_is_saved_once_that_is_worth_its_cost_or_input_has_stopped():
    schedule = CheckpointSchedule(interval=15, saved_at=0)
    schedule.worked(14, 0.001)
    assert (schedule.is_due(14), schedule.is_due(15)) == (False, True)
    schedule.saved(15, cost=0.5)
    schedule.worked(60, 9)
    assert (schedule.is_due(61), schedule.is_due(72)) == (False, True)
    schedule.worked(62, 1)
    assert (schedule.is_due(62), schedule.is_due(64)) == (False, True)


@pytest.mark.parametrize(("partitions", "cost", "work"), [(1, 1, 15), (5, 0.25, 3), (5, 1, 6)])
def test_a_worker_saves_sooner_when_its_heir_would_have_much_to_redo(partitions, cost, work):
    schedule = CheckpointSchedule(interval=15, saved_at=0, save_cost=cost, partitions=partitions)
    schedule.worked(60, work - 0.5)
    assert not schedule.is_due(63)
    schedule.worked(63, 0.5)
    assert schedule.is_due(65)


def test_no_save_comes_between_a_recovery_and_the_next_ticks():
    schedule = CheckpointSchedule(interval=15, saved_at=0, save_cost=1)
    schedule.worked(10, 20)
    schedule.resumed(40)
    assert (schedule.is_due(54), schedule.is_due(55)) == (False, True)


def test_a_snapshot_of_many_records_comes_in_pieces_and_reads_back():
    random = np.random.default_rng(0)
    state = StandingFacts(said={f"leaf{number}": {random.bytes(500).hex(): number} for number in range(4000)})
    assert max(map(len, snapshots.frames(state))) < 2 << 20
    assert snapshots.load(snapshots.save(state), StandingFacts) == state
