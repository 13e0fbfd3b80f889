"""Incidents on a terminal: the cause first, then the proof, then what to do."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from grayline.cli import terminal
from grayline.cli.terminal import plain
from grayline.model.evidence import Evidence, JobImpact
from grayline.model.incidents import Incident
from grayline.model.kinds import Severity
from grayline.model.units import counted, quantity

_STYLES = {Severity.CRITICAL: "bold red", Severity.WARNING: "bold yellow", Severity.INFO: "cyan"}
_BARS = "▁▂▃▄▅▆▇█"
SHORT_ID = 8
MAX_JOBS_SHOWN = 8
# More incidents than this are listed, not spelled out.
MAX_DETAILED = 3


def print_json(incidents: Sequence[Incident]) -> None:
    terminal.print_json({"incidents": sorted(incidents, key=lambda incident: (incident.opened_at, incident.id))})


def print_report(incidents: Sequence[Incident]) -> None:
    """The list, and the details too when few of them page."""
    print_table(incidents)
    paging = [incident for incident in incidents if incident.severity is not Severity.INFO]
    if len(paging) <= MAX_DETAILED:
        for incident in paging:
            print()
            print_details(incident)


def print_table(incidents: Sequence[Incident]) -> None:
    if not incidents:
        print("No incidents.")
        return
    console = terminal.console()
    for incident in incidents:
        console.print(_headline(incident))
        jobs = f"  [{_job_list(incident.jobs)}]" if incident.jobs else ""
        console.print(Padding(Text(plain(incident.summary + jobs)), (0, 0, 0, SHORT_ID + 2), expand=False))


def print_details(incident: Incident, *, brief: bool = False) -> None:
    console = terminal.console()
    console.print(_headline(incident))
    console.print(Text(plain(incident.summary), "bold"))
    _section(console, "Cause", [str(place) for place in incident.root_cause] or ["not located"])
    _section(console, "When", [_timeline(incident)])
    jobs = [_impact(job) for job in incident.job_impact[:MAX_JOBS_SHOWN]]
    more = len(incident.job_impact) - len(jobs)
    _section(console, "Jobs", jobs + [f"and {more} more"] * bool(more))
    _section(console, "Measured", map(_evidence, incident.evidence))
    _section(console, "Ruled out", (each.text for each in incident.ruled_out))
    _section(console, "Not measured", (each.text for each in incident.not_measured))
    _section(console, "Inferred", (each.text for each in incident.candidates))
    for tier, title in (("relieve", "Do now"), ("fix", "Fix"), ("investigate", "Investigate"))[: 1 if brief else None]:
        _section(console, title, (each.text for each in incident.recommendations if each.tier == tier))
    if not brief:
        _section(console, "Runbook", (f"{number}. {step}" for number, step in enumerate(incident.runbook, 1)))


def _headline(incident: Incident) -> Text:
    return Text.assemble(
        (plain(incident.id[:SHORT_ID]), "dim"),
        "  ",
        (f"{incident.severity.upper():8}", _STYLES[incident.severity] if incident.status.live else "dim"),
        "  ",
        (incident.kind, "bold"),
        f"  {incident.status}  {_moment(incident.opened_at)}",
    )


def _section(console: Console, title: str, lines: Iterable[str]) -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=14, style="dim")
    grid.add_column(overflow="fold")
    for number, line in enumerate(lines):
        grid.add_row(Text("" if number else f"  {title}"), Text(plain(line)))
    if grid.row_count:
        console.print(grid)


def _moment(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def _timeline(incident: Incident) -> str:
    parts = [f"began {_moment(incident.started_at)}"]
    if incident.resolved_at:
        parts.append(f"resolved {_moment(incident.resolved_at)}")
    if incident.merged_into:
        parts.append(f"merged into {incident.merged_into[:SHORT_ID]}")
    return ", ".join([*parts, f"{counted(incident.event_count, 'event')} collapsed"])


def _job_list(jobs: Sequence[str]) -> str:
    if len(jobs) > MAX_JOBS_SHOWN:
        return counted(len(jobs), "job")
    return ("job " if len(jobs) == 1 else "jobs ") + ", ".join(jobs)


def _impact(job: JobImpact) -> str:
    about = ", ".join(filter(None, [job.name, job.user, job.gpus and counted(job.gpus, "GPU")]))
    text = f"{job.id} ({about})" if about else job.id
    if job.slowdown is None:
        return f"{text}: step time not measured"
    if job.slowdown < 0.02:
        return f"{text}: steps no slower"
    lost = "" if job.gpu_hours_lost is None else f", {job.gpu_hours_lost:.2g} GPU-hours lost"
    return f"{text}: steps {quantity(job.slowdown, 'ratio')} slower{lost}"


def _evidence(evidence: Evidence) -> str:
    values = [point.value for point in evidence.series]
    if len(set(values)) < 2:
        return evidence.text
    low, high = min(0, *values, evidence.baseline or 0), max(*values, evidence.baseline or values[0])
    return f"{evidence.text}  " + "".join(_BARS[round((value - low) / (high - low) * 7)] for value in values)
