"""The `health` section."""

from grayline.runtime.settings.section import Address, Section


class HealthSettings(Section, frozen=True, kw_only=True):
    # Where /healthz and /readyz are served; nowhere when unset.
    listen: Address | None = None
