"""A table that is large enough to lie in pages of its own."""

import numpy as np

from grayline.model.encoding import snapshots
from grayline.processor.detect.table import Field, SavedSeries, SeriesTable

FIELDS = {"since": Field("<i8"), "value": Field("<f4", np.nan)}
PORTS = [f"swp{number}" for number in range(1000)]


def add(table, device):
    rows, columns = table.add_rows(device, PORTS), table.add_columns([f"metric{number}" for number in range(100)])
    return table.slots(np.tile(rows, len(columns)), np.repeat(columns, len(rows)))


def test_fields_outlast_growth_a_sweep_and_a_checkpoint_and_new_series_start_blank():
    table = SeriesTable(FIELDS, SavedSeries())
    gone, kept = add(table, "gone"), add(table, "kept")
    table["since"][gone], table["value"][gone] = 7, 7
    table["since"][kept[::3]], table["value"][kept[::2]] = kept[::3], 0
    expected = {name: table.read(name, kept) for name in FIELDS}

    add(table, "later")
    assert table.keep_only(np.isin(np.arange(table.size), kept))
    for each in (table, SeriesTable(FIELDS, snapshots.load(snapshots.save(table.saved()), SavedSeries))):
        new, kept = add(each, "new"), add(each, "kept")
        for name in FIELDS:
            np.testing.assert_array_equal(each.read(name, kept), expected[name])
        assert not each.read("since", new).any()
        assert np.isnan(each.read("value", new)).all()
