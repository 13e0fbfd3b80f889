"""Words that every form of the report shares."""

import re
from collections import Counter

from grayline.assurance.blocking import as_ratio
from grayline.model.acceptance import Leaf, Outcome, Report, Structure
from grayline.model.units import counted

LEAF_HEADINGS = ("Leaf", "Plane", "Rail", "Host links", "Uplinks", "Spines", "Blocking", "Link lost", "Spine lost")
# What XML cannot hold, and the marks that reorder or hide text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def verdict(report: Report) -> str:
    counts = Counter(check.status for check in report.checks)
    order = (Outcome.FAILED, Outcome.PASSED, Outcome.NOT_MEASURED, Outcome.NOT_APPLICABLE)
    return ", ".join(f"{counts[outcome]} {outcome.words}" for outcome in order if counts[outcome])


def structure_lines(structure: Structure) -> list[tuple[str, str]]:
    tiers = [f"{structure.leaves} {'leaf' if structure.leaves == 1 else 'leaves'}", counted(structure.spines, "spine")]
    tiers += [counted(structure.superspines, "superspine")] if structure.superspines else []
    speeds = ", ".join(f"{count} at {speed}" for speed, count in structure.speeds.items())
    links = f"{structure.host_links} to hosts, {structure.fabric_links} between switches"
    lines = [
        ("Switches", f"{structure.switches}: {', '.join(tiers)}"),
        ("Hosts", str(structure.hosts)),
        ("Links", f"{links}; {speeds}" if speeds else links),
        ("Planes", ", ".join(structure.planes)),
        ("Rails", ", ".join(structure.rails)),
    ]
    return [line for line in lines if line[1]]


def leaf_table(report: Report) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, the most blocking first, without columns that are empty throughout."""
    leaves = sorted(report.leaves, key=lambda leaf: -(leaf.ratio if leaf.ratio is not None else float("inf")))
    rows = [_cells(leaf) for leaf in leaves]
    kept = [column for column in range(len(LEAF_HEADINGS) + 1) if any(row[column] for row in rows)]
    headings = (*LEAF_HEADINGS, "Plane lost")
    return [headings[column] for column in kept], [[row[column] for column in kept] for row in rows]


def _cells(leaf: Leaf) -> list[str]:
    counts = map(str, (leaf.host_links, leaf.uplinks, leaf.spines))
    blocking = leaf.blocking if leaf.measured else f"{leaf.blocking} as cabled"
    losses = map(as_ratio, (leaf.ratio_link_lost, leaf.ratio_spine_lost))
    plane_lost = as_ratio(leaf.ratio_plane_lost) if leaf.ratio_plane_lost else ""
    return [leaf.name, leaf.plane, leaf.rail, *counts, blocking, *losses, plane_lost]
