"""The results of the acceptance checks, as `grayline check --json` writes them."""

from datetime import datetime
from enum import StrEnum

import msgspec

from grayline.model.names import Place


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_MEASURED = "not_measured"
    # The fabric has nothing of the kind: no planes, say, or no InfiniBand.
    NOT_APPLICABLE = "not_applicable"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class CheckProblem(msgspec.Struct, frozen=True):
    # The one most likely at fault first.
    components: list[Place]
    text: str
    fix: str


class Gap(msgspec.Struct, frozen=True):
    """Things that a check could not judge, for one reason."""

    reason: str
    count: int
    examples: list[Place]

    def __str__(self) -> str:
        more = f" and {self.count - len(self.examples)} more" if self.count > len(self.examples) else ""
        return f"{self.reason} ({', '.join(map(str, self.examples))}{more})" if self.examples else self.reason


class CheckResult(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    title: str
    status: Outcome
    summary: str
    # How many things it judged, good or bad.
    checked: int = 0
    problems: list[CheckProblem] = []
    # Problems beyond those listed.
    omitted: int = 0
    not_measured: list[Gap] = []


class Leaf(msgspec.Struct, frozen=True, kw_only=True):
    """A leaf's active links. A ratio is host bandwidth over uplink bandwidth, and null where no uplink is left."""

    name: str
    plane: str
    rail: str
    host_links: int
    uplinks: int
    spines: int
    ratio: float | None
    # As people write it: `1.33:1`.
    blocking: str
    # With the loss of whichever link, spine or other plane hurts most.
    ratio_link_lost: float | None
    ratio_spine_lost: float | None
    ratio_plane_lost: float | None
    # False where the state of some link is unknown, and it was counted as up.
    measured: bool


class Structure(msgspec.Struct, frozen=True, kw_only=True):
    switches: int
    leaves: int
    spines: int
    superspines: int
    hosts: int
    host_links: int
    fabric_links: int
    planes: list[str]
    rails: list[str]
    # How many links run at each speed, such as `400G`.
    speeds: dict[str, int]


class Report(msgspec.Struct, frozen=True, kw_only=True):
    # Failed if any check did; not measured if none could judge anything.
    status: Outcome
    # The time of the fabric's state.
    at: datetime
    # The device that the checks were limited to.
    device: str | None = None
    structure: Structure
    leaves: list[Leaf]
    checks: list[CheckResult]

    @property
    def failed(self) -> list[CheckResult]:
        return [check for check in self.checks if check.status is Outcome.FAILED]
