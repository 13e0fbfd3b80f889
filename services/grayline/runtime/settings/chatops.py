"""The `chatops` section."""

from grayline.runtime.settings.section import Section


class ChatopsSettings(Section, frozen=True, kw_only=True):
    pass
