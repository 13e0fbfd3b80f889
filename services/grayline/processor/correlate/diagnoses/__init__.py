"""One module for each family of faults. Each looks at the fabric and files cases."""

from collections.abc import Callable, Sequence

import msgspec

from grayline.processor.correlate.case import Docket
from grayline.processor.correlate.diagnoses.backpressure import diagnose_backpressure
from grayline.processor.correlate.diagnoses.link_state import diagnose_link_state
from grayline.processor.correlate.diagnoses.outages import Outages
from grayline.processor.correlate.diagnoses.routing import Resets
from grayline.processor.correlate.fabric import Fabric

Diagnose = Callable[[Fabric, Docket], None]


class Diagnoses(msgspec.Struct):
    """The fields are the diagnoses that remember something from tick to tick."""

    outages: Outages = msgspec.field(default_factory=Outages)
    resets: Resets = msgspec.field(default_factory=Resets)

    def in_order(self) -> Sequence[Diagnose]:
        """Causes before their effects."""
        return (
            self.outages.diagnose,
            diagnose_link_state,
            self.resets.diagnose,
            diagnose_backpressure,
        )
