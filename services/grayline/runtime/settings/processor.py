"""The `processor` section."""

from typing import Annotated

import msgspec

from grayline.runtime.settings.section import Section


class ProcessorSettings(Section, frozen=True, kw_only=True):
    # How often a partition's state is saved; at most this much work is redone after a crash.
    checkpoint_seconds: Annotated[float, msgspec.Meta(ge=0.1, le=3600)] = 15.0
