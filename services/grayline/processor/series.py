"""What both stages need to work on many series at once."""

import mmap
from contextlib import suppress
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from grayline.model.clock import MINUTE

Array = NDArray[Any]
# A slot is the index of one series in the arrays that hold it.
NO_SLOT = -1
# How often, in event time, series that stopped coming are looked for.
SWEEP_EVERY = 30 * MINUTE
_OWN_PAGES_FROM = 1 << 18


def lasting_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """For an array that is kept. A large one takes memory only where it is written, and leaves no hole in the heap."""
    if (size := prod(shape) * np.dtype(dtype).itemsize) < _OWN_PAGES_FROM:
        return np.zeros(shape, dtype)
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    # With huge pages, one write would take 2 MiB.
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.ndarray(shape, dtype, pages)


def group_medians(groups: Array, values: Array, min_size: int) -> Array:
    """For each value, the median of its group's known values; NaN where the group has fewer than `min_size`."""
    known = np.isfinite(values)
    medians = np.full(len(values), np.nan)
    if known.any():
        members, ordered = groups[known], values[known]
        order = np.argsort(ordered)
        # A stable sort of 16-bit numbers takes linear time.
        narrow = members.astype(np.min_scalar_type(members.max()))
        ordered = ordered[order[np.argsort(narrow[order], kind="stable")]]
        sizes = np.bincount(members)
        starts = np.cumsum(sizes) - sizes
        middle = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
        medians[known] = np.where(sizes >= min_size, middle, np.nan)[members]
    return medians


def run_starts(*changes: Array) -> Array:
    """Where each run of items begins. Each argument marks, from the second item on, those that begin one."""
    return np.concatenate([[0], np.flatnonzero(reduce(np.logical_or, changes)) + 1])
