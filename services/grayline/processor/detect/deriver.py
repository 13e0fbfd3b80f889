"""Reads one tick's levels as columns, and stores what is computed from them."""

from collections.abc import Sequence

import numpy as np

from grayline.model.clock import SECOND
from grayline.model.metrics import family
from grayline.processor.series import NO_SLOT, Array, SeriesTable

# Inputs measured further apart than this do not describe the same moment.
MAX_SKEW = 45 * SECOND


class Deriver:
    """Extends one tick's fresh slots with what follows from them."""

    def __init__(self, table: SeriesTable, fresh: Array, tick: int) -> None:
        self.table = table
        self._tick = tick
        self._fresh = [fresh]
        columns, rows = table["column"][fresh], table["row"][fresh]
        order = np.argsort(columns, kind="stable")
        present, starts = np.unique(columns[order], return_index=True)
        groups = np.split(rows[order], starts[1:]) if len(fresh) else []
        self._rows = {table.column_names[column]: group for column, group in zip(present, groups, strict=True)}

    def fresh(self) -> Array:
        return np.concatenate(self._fresh)

    def fresh_metrics(self) -> list[str]:
        return sorted(self._rows)

    def rows_with(self, metrics: Sequence[str]) -> Array:
        """The rows on which any of `metrics` was measured in this tick."""
        groups = [self._rows[metric] for metric in metrics if metric in self._rows]
        if len(groups) == 1:
            return groups[0]
        return np.unique(np.concatenate(groups)) if groups else np.empty(0, np.intp)

    def levels(self, rows: Array, metric: str) -> Array:
        """NaN where the metric is missing or old."""
        slots = self.table.existing(rows, metric)
        recent = (slots != NO_SLOT) & (self.table["level_at"][slots] >= self._tick - MAX_SKEW)
        return np.where(recent, self.table["level"][slots], np.nan)

    def parts(self, metric: str) -> list[str]:
        return sorted(name for name in self.table.column_names if name != metric and family(name) == metric)

    def publish(self, metric: str, rows: Array, values: Array, inputs: Sequence[str]) -> None:
        """Stores `values` as measured when the latest of `inputs` was."""
        known = np.isfinite(values)
        rows, values = rows[known], values[known]
        if not len(rows):
            return
        table = self.table
        sources = np.stack([table.existing(rows, name) for name in inputs])
        measured_at = np.where(sources == NO_SLOT, 0, table["level_at"][sources]).max(axis=0)
        slots = table.slots(rows, np.repeat(table.add_columns([metric]), len(rows)))
        table["level"][slots] = values
        table["level_at"][slots] = table["received"][slots] = measured_at
        self._fresh.append(slots)
        self._rows[metric] = rows
