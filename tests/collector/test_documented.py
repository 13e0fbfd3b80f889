"""The examples in the collector's pages work as written."""

import re
from pathlib import Path

import pytest

from grayline.collector.sources import DECODERS
from grayline.collector.sources.inventory import read_inventory
from grayline.runtime.settings import load_settings

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page):
    found = re.findall(r"(?ms)^```(?:yaml|csv)\n(.*?)^```", (DOCS / page).read_text())
    assert found
    return [pytest.param(text, id=f"{page}-{number}") for number, text in enumerate(found)]


@pytest.mark.parametrize("text", examples("sources.md") + examples("collector.md"))
def test_settings(tmp_path, text):
    (tmp_path / "settings.yaml").write_text(text)
    assert load_settings(tmp_path / "settings.yaml", {}).collector != load_settings(None, {}).collector
    assert set(re.findall(r"source: ([\w-]+)", text)) <= set(DECODERS)


@pytest.mark.parametrize("text", examples("inventory.md"))
def test_inventories(text):
    facts, errors = read_inventory(text.encode())
    assert facts
    assert not errors
