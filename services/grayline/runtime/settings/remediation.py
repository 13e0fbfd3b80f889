"""The `remediation` section."""

from grayline.runtime.settings.section import Section


class RemediationSettings(Section, frozen=True, kw_only=True):
    pass
