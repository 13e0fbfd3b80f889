"""Recognises the effects of grayline's own changes."""

from collections.abc import Iterable

import msgspec

from grayline.model.clock import to_millis
from grayline.model.findings import Finding
from grayline.model.incidents import Expectation
from grayline.model.kinds import Kind, Severity


def expecting(expectations: Iterable[Expectation], finding: Finding, tick: int) -> str | None:
    """The change that accounts for `finding`, if one does."""
    started = to_millis(finding.started_at)
    for expected in expectations:
        # A link that was already flapping began before the change, but its last drop is the change's doing.
        began = started >= expected.since or finding.kind is Kind.LINK_FLAP
        during = began and started <= expected.until and tick >= expected.since
        # A shut link stays down by design. Anything else must be over when the change is.
        lasts = tick <= expected.until or finding.kind is Kind.LINK_DOWN
        covered = bool(finding.root_cause) and set(finding.root_cause) <= set(expected.places)
        if during and lasts and covered and finding.kind in expected.kinds:
            return expected.change_id
    return None


def as_expected(finding: Finding, change_id: str) -> Finding:
    summary = f"{finding.summary} (expected: change {change_id})"
    return msgspec.structs.replace(finding, severity=Severity.INFO, summary=summary, recommendations=[], runbook=[])
