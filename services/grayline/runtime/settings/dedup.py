"""The `dedup` section."""

from grayline.runtime.settings.secret import Secret
from grayline.runtime.settings.section import Section


class DedupSettings(Section, frozen=True, kw_only=True):
    # Lets its holder list and read incidents.
    read_token: Secret | None = None
    # Lets remediation announce the symptoms of a change, which keeps them from paging. It also reads.
    service_token: Secret | None = None
