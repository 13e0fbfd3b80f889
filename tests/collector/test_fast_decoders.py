"""Each decoder that reads by a cached layout gives what a plain reading of every payload gives."""

import math
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from grayline.collector.sources.base import DecodeError
from grayline.protocols.gnmi import gnmi_pb2
from tests.support.payloads import Bench, notification, samples_of

counts = st.integers(0, 2**53 - 1)
spellings = counts.map(str) | st.floats(0, 1e15).map(repr) | st.sampled_from(["NaN", "+7", "007", ".5", "1e3", "x"])
# Some names begin others, which a careless comparison would mix up.
ports = st.sampled_from(["ens1", "ens11", "ens2"])


def series_of(keys, values):
    """Payloads that mostly keep their layout, and now and then change it."""
    layouts = st.lists(keys, min_size=1, max_size=4, unique=True)
    runs = layouts.flatmap(lambda names: st.lists(st.fixed_dictionaries(dict.fromkeys(names, values)), max_size=3))
    return st.lists(runs, max_size=4).map(lambda each: [payload for run in each for payload in run])


def read(bench, payload):
    with suppress(DecodeError):
        bench.collector.receive(bench.time, bench.source, bench.target, payload)
    return {series: value for series, value in samples_of(bench.tick()).items() if not math.isnan(value)}


def plainly(texts):
    return {series: float(text) for series, text in texts.items() if text not in ("NaN", "x")}


PAGE_NAMES = {"rx_bytes": "node_network_receive_bytes_total", "tx_bytes": "node_network_transmit_bytes_total"}
SONIC_NAMES = {"rx_bytes": "SAI_PORT_STAT_IF_IN_OCTETS", "tx_bytes": "SAI_PORT_STAT_IF_OUT_OCTETS"}
LEAF_NAMES = {"rx_bytes": "in-octets", "tx_bytes": "out-octets"}
keys = st.tuples(ports, st.sampled_from(sorted(PAGE_NAMES)))


@given(series_of(keys, spellings), st.lists(st.sampled_from(["", "", "", " 1780000000000"]), min_size=12))
def test_pages(pages, endings):
    bench = Bench("prometheus")
    for page, ending in zip(pages, endings, strict=False):
        lines = [f'{PAGE_NAMES[metric]}{{device="{port}"}} {text}{ending}' for (port, metric), text in page.items()]
        assert read(bench, "\n".join(["# TYPE up gauge", *lines, ""]).encode()) == plainly(page)


@given(series_of(keys, spellings), series_of(st.tuples(ports, st.just("mtu")), st.sampled_from(["1500", "9100"])))
def test_sonic_tables(counters, states):
    bench = Bench("gnmi")
    for tables, target, path in ((counters, "COUNTERS_DB", "COUNTERS/Ethernet*"), (states, "APPL_DB", "PORT_TABLE")):
        for table in tables:
            rows = {}
            for (port, metric), text in table.items():
                rows.setdefault(port, {})[SONIC_NAMES.get(metric, metric)] = text
            assert read(bench, notification("", {path: rows}, target=target)) == plainly(table)


@given(series_of(keys, counts | counts.map(str) | st.floats(0, 1e9)))
def test_leaves(notifications):
    bench, metrics = Bench("gnmi"), {leaf: metric for metric, leaf in LEAF_NAMES.items()}
    for leaves in notifications:
        paths = [f"interface[name={port}]/state/counters/{LEAF_NAMES[metric]}" for port, metric in leaves]
        payload = notification("/interfaces", dict(zip(paths, leaves.values(), strict=True)))
        plain = {
            (each.path.elem[0].key["name"], metrics[each.path.elem[-1].name]): float(each.val.ListFields()[0][1])
            for each in gnmi_pb2.SubscribeResponse.FromString(payload).update.update
        }
        assert read(bench, payload) == plain
