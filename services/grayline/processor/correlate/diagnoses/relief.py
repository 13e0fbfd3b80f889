"""Relief for a fault inside a host: keeping jobs away from it."""

from grayline.model.changes import CORDON_NODE, DRAIN_NODE
from grayline.model.evidence import Action
from grayline.model.kinds import Severity
from grayline.processor.correlate.case import Case


def offer_withdrawal(case: Case, *, broken: bool) -> None:
    """Running jobs are stopped only for a part that is `broken`; one that is merely unwell lets them finish."""
    node = case.cause[0].device
    if case.severity is Severity.INFO:
        return
    if broken:
        case.propose(f"Drain {node}, so that its jobs restart on sound nodes.", Action(DRAIN_NODE, node))
    else:
        case.propose(f"Cordon {node}, so that no new job starts on it.", Action(CORDON_NODE, node))
