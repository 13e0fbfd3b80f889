"""The `tracing` section."""

from typing import Annotated

import msgspec

from grayline.runtime.settings.section import Section


class TracingSettings(Section, frozen=True, kw_only=True):
    # An OTLP/gRPC receiver; no span is exported when unset.
    endpoint: Annotated[str, msgspec.Meta(pattern=r"\Ahttps?://.")] | None = None
    sample_ratio: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
