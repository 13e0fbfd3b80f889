"""An incident as a Markdown report. Text from devices and people is escaped, so that it stays text."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from grayline.gateway.views import IncidentDetail
from grayline.model.evidence import Evidence, JobImpact
from grayline.model.names import Place
from grayline.model.units import duration, quantity

# Markup anywhere, what would start a list or a heading, and what would become a link or a mention by itself.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$@]|^[-+=]|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.", re.IGNORECASE)


def _text(value: object) -> str:
    line = "".join(each if each.isprintable() else " " for each in str(value)).strip()
    return _MARKUP.sub(r"\\\g<0>", line)


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _list(items: Iterable[str], mark: str = "-") -> list[str]:
    return [f"{mark} {_text(item)}" for item in items]


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = [f"| {' | '.join(map(_text, row))} |" for row in rows]
    return [f"| {' | '.join(heading)} |", "|---" * len(heading) + "|", *body] if body else []


def _fact(each: Evidence) -> list[object]:
    numbers = (
        "" if value is None else quantity(value, each.unit or "").strip() for value in (each.value, each.baseline)
    )
    return [each.text, Place(each.device, each.component), *numbers, each.source, _time(each.window_end)]


def _job(job: JobImpact) -> list[object]:
    slowdown = "not measured" if job.slowdown is None else f"{job.slowdown:.0%}"
    lost = "not measured" if job.gpu_hours_lost is None else f"{job.gpu_hours_lost:,.2f}"
    return [job.id, job.name, job.user, job.gpus or "", slowdown, lost]


def markdown_report(detail: IncidentDetail) -> str:
    incident = detail.incident
    detect, know = incident.time_to_detect_seconds, incident.time_to_know_seconds
    facts = {
        "Incident": incident.id,
        "Kind": incident.kind,
        "Severity": incident.severity,
        "Status": incident.status,
        "Cause": ", ".join(map(str, incident.root_cause)) or "not located",
        "Team": incident.team,
        "Began": _time(incident.started_at),
        "Opened": _time(incident.opened_at),
        "Resolved": incident.resolved_at and _time(incident.resolved_at),
        "Time to detect": None if detect is None else duration(detect),
        "Time to know": None if know is None else duration(know),
        "Events collapsed": incident.event_count,
    }
    sections = {
        "Affected jobs": _table(
            ("Job", "Name", "User", "GPUs", "Slowdown", "GPU-hours lost"), map(_job, incident.job_impact)
        ),
        "Measured": _table(("Fact", "Where", "Value", "Baseline", "Source", "At"), map(_fact, incident.evidence)),
        "Inferred, most likely first": _list((each.text for each in incident.candidates), "1."),
        "Ruled out": _list(f"{each.look_alike}: {each.text}" for each in incident.ruled_out),
        "Not measured": _list(f"{each.look_alike}: {each.text}" for each in incident.not_measured),
        "Recommended": _list(f"{each.tier.capitalize()}: {each.text}" for each in incident.recommendations),
        "Runbook": _list(incident.runbook, "1."),
        "Changes": _table(
            ("Change", "What", "State", "Why"), ((it.id, it.title, it.state, it.reason) for it in detail.changes)
        ),
        "Timeline": _table(
            ("Time", "Who", "What"), ((_time(each.time), each.by or "", each.text) for each in detail.timeline)
        ),
    }
    lines = [f"# {_text(incident.summary)}", "", *_table(("", ""), (fact for fact in facts.items() if fact[1]))]
    for title, body in sections.items():
        lines += ["", f"## {title}", "", *body] if body else []
    return "\n".join(lines) + "\n"
