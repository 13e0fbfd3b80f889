"""The `collector` section."""

from grayline.runtime.settings.section import Section


class CollectorSettings(Section, frozen=True, kw_only=True):
    pass
