"""One test case for each check. One that could judge nothing is skipped."""

from xml.etree import ElementTree

from grayline.assurance.reports.wording import printable
from grayline.model.acceptance import Outcome, Report

_SKIPPED = (Outcome.NOT_MEASURED, Outcome.NOT_APPLICABLE)


def junit(report: Report) -> str:
    counts = {
        "tests": str(len(report.checks)),
        "failures": str(len(report.failed)),
        "errors": "0",
        "skipped": str(sum(check.status in _SKIPPED for check in report.checks)),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="grayline check", timestamp=f"{report.at:%FT%T}")
    for check in report.checks:
        case = ElementTree.SubElement(suite, "testcase", classname="grayline.check", name=check.id)
        if check.status is Outcome.FAILED:
            lines = [f"{problem.text}\n  Fix: {problem.fix}" for problem in check.problems]
            lines += [f"and {check.omitted} more"] if check.omitted else []
            failure = ElementTree.SubElement(case, "failure", message=printable(f"{check.title}: {check.summary}"))
            failure.text = printable("\n".join(lines))
        elif check.status in _SKIPPED:
            ElementTree.SubElement(case, "skipped", message=printable(f"{check.status.words}: {check.summary}"))
        notes = [f"{check.title}: {check.summary}", *(f"Not measured: {gap}" for gap in check.not_measured)]
        ElementTree.SubElement(case, "system-out").text = printable("\n".join(notes))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
