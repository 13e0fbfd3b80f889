"""The acceptance report as one HTML file that loads nothing and runs nothing."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

from grayline.assurance.reports.wording import leaf_table, printable, structure_lines, verdict
from grayline.model.acceptance import CheckResult, Outcome, Report


def _text(value: object) -> str:
    return escape(printable(value))


def _table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are HTML already."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "\n".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>"


def _summary_row(check: CheckResult) -> list[str]:
    title = _text(check.title)
    linked = f'<a href="#{_text(check.id)}">{title}</a>' if check.problems or check.not_measured else title
    return [f'<span class="{check.status}">{check.status.words}</span>', linked, _text(check.summary)]


def _details(check: CheckResult) -> str:
    parts = [f'<h3 id="{_text(check.id)}">{_text(check.title)} <code>{_text(check.id)}</code></h3>']
    if check.problems:
        rows = (
            [
                "<br>".join(f"<code>{_text(place)}</code>" for place in each.components),
                _text(each.text),
                _text(each.fix),
            ]
            for each in check.problems
        )
        parts.append(_table(("Components", "Problem", "Fix"), rows))
    if check.omitted:
        parts.append(f"<p>And {check.omitted} more.</p>")
    parts += [f'<p class="gap">Not measured: {_text(gap)}</p>' for gap in check.not_measured]
    return "\n".join(parts)


def _headline(report: Report) -> str:
    """Only a fabric of which everything was measured is shown in the colour of a pass."""
    status, gaps = report.status, sum(bool(check.not_measured) for check in report.checks)
    words = {Outcome.PASSED: "Every check that was run passed", Outcome.FAILED: "The fabric failed acceptance"}
    if status is Outcome.PASSED and gaps:
        status = Outcome.NOT_MEASURED
        words[status] = f"No check failed, but {gaps} could not measure everything"
    return f'<h1 class="{status}">{words.get(status, "Nothing could be measured")}</h1>'


def page(report: Report) -> str:
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    facts = "".join(f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in structure_lines(report.structure))
    headings, rows = leaf_table(report)
    sections = {
        "Fabric": f"<dl>{facts}</dl>",
        "Checks": _table(("Result", "Check", "Summary"), map(_summary_row, report.checks)),
        "Problems": "\n".join(map(_details, report.failed)),
        "Leaves": _table(headings, (map(_text, row) for row in rows)) if rows else "",
        "Not measured": "\n".join(_details(each) for each in report.checks if each.not_measured and not each.problems),
    }
    body = "\n".join(f"<h2>{title}</h2>\n{content}" for title, content in sections.items() if content)
    limited = f", limited to {_text(report.device)}" if report.device else ""
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Acceptance report, {report.at:%F}</title>
<style>{style}</style>
</head>
<body>
<p class="gap">grayline acceptance report on the fabric as of {report.at:%F %T} UTC{limited}</p>
{_headline(report)}
<p>{verdict(report)}</p>
{body}
</body>
</html>
"""
