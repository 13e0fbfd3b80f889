"""The `actuator` section."""

from grayline.runtime.settings.section import Section


class ActuatorSettings(Section, frozen=True, kw_only=True):
    pass
