"""What the catalogue and the limits say about each metric, as arrays indexed by column."""

from collections.abc import Sequence
from functools import cache
from importlib import resources

import msgspec
import numpy as np

from grayline.model.metrics import describe, family
from grayline.model.tuning import Tuning
from grayline.processor.series import Array

TRAITS = np.dtype(
    [
        ("known", "?"),
        ("counter", "?"),
        ("tally", "?"),
        ("digested", "?"),
        ("max_rate", "f8"),
        ("ceiling", "f8"),
    ],
    align=True,
)
LIMITS = np.dtype([(name, "f4") for name in ("sign", "floor", "times", "margin", "limit", "persist")])


class Limit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """limits.yaml explains the fields."""

    floor: float | str | None = None
    times: float | None = None
    margin: float | None = None
    limit: float | None = None
    falls: bool = False
    persist: int = 2


@cache
def _limits() -> dict[str, Limit]:
    text = resources.files("grayline.processor.detect").joinpath("limits.yaml").read_bytes()
    return msgspec.yaml.decode(text, type=dict[str, Limit])


def traits_of(metrics: Sequence[str]) -> Array:
    traits = np.zeros(len(metrics), TRAITS)
    for column, name in enumerate(metrics):
        if metric := describe(name):
            whole = family(name) == name
            traits[column] = True, metric.type == "counter", metric.tally, whole, metric.max_rate, metric.ceiling or -1
    return traits


def limits_of(metrics: Sequence[str], tuning: Tuning) -> Array:
    """Signed so that higher is always worse. A metric with no limit has an infinite floor."""
    limits = np.zeros(len(metrics), LIMITS)
    for column, name in enumerate(metrics):
        rule = _limits().get(name, Limit())
        sign = -1 if rule.falls else 1
        floor = getattr(tuning, rule.floor) if isinstance(rule.floor, str) else rule.floor
        if rule.times is None and rule.margin is None:
            signed_floor = np.inf
        else:
            signed_floor = -np.inf if floor is None else sign * floor
        limit = np.inf if rule.limit is None else sign * rule.limit
        if floor is not None:
            limit = max(limit, sign * floor)
        limits[column] = sign, signed_floor, rule.times or 1, rule.margin or 0, limit, rule.persist
    return limits
