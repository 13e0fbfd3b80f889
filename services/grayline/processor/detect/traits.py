"""What the catalogue and the limits say about each metric, as arrays indexed by column."""

from collections.abc import Sequence
from functools import cache
from importlib import resources

import msgspec
import numpy as np

from grayline.model.metrics import describe, family
from grayline.model.tuning import Limit, Tuning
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


@cache
def _built_in_limits() -> dict[str, Limit]:
    files = resources.files("grayline.processor.detect").joinpath("limits").iterdir()
    parts = (msgspec.yaml.decode(file.read_bytes(), type=dict[str, Limit]) for file in files)
    return {metric: limit for part in parts for metric, limit in part.items()}


def _limit(metric: str, tuning: Tuning) -> Limit:
    own = msgspec.structs.asdict(tuning.limits.get(metric, Limit()))
    changes = {name: value for name, value in own.items() if value is not None}
    return msgspec.structs.replace(_built_in_limits().get(metric, Limit()), **changes)


def traits_of(metrics: Sequence[str]) -> Array:
    traits = np.zeros(len(metrics), TRAITS)
    for column, name in enumerate(metrics):
        if metric := describe(name):
            digested = metric.judged and family(name) == name
            traits[column] = (
                True,
                metric.type == "counter",
                metric.tally,
                digested,
                metric.max_rate,
                metric.ceiling or -1,
            )
    return traits


def limits_of(metrics: Sequence[str], tuning: Tuning) -> Array:
    """Signed so that higher is always worse. A metric with no limit has an infinite floor."""
    limits = np.zeros(len(metrics), LIMITS)
    for column, name in enumerate(metrics):
        rule = _limit(name, tuning)
        sign = -1 if rule.falls else 1
        floor = rule.floor
        if rule.times is None and rule.margin is None:
            signed_floor = np.inf
        else:
            signed_floor = -np.inf if floor is None else sign * floor
        limit = np.inf if rule.limit is None else sign * rule.limit
        if floor is not None:
            limit = max(limit, sign * floor)
        limits[column] = sign, signed_floor, rule.times or 1, rule.margin or 0, limit, rule.persist or 2
    return limits
