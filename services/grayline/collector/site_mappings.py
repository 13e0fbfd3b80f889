"""A site's own mapping files."""

from pathlib import Path

from grayline.collector.sources.prometheus.series import series_patterns
from grayline.collector.sources.rules import use_site_mappings
from grayline.collector.sources.storage import storage_sections


def load_site_mappings(folder: Path | None) -> None:
    """Call it before anything is decoded. A bad file for pages or storage raises InputError now, not at each poll."""
    if folder is not None:
        use_site_mappings(folder)
        series_patterns()
        storage_sections()
