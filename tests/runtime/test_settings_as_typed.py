import pytest

from grayline.model.errors import InputError
from grayline.runtime.settings import load_settings, values_of

TEXT = """\
collector:
  interval_seconds: 2.5
  shards: 2
  gnmi:
    Leaf1:
      address: 192.0.2.11:8080
      profile: sonic
      username: "007"
      password: "Two\xa0Words"
"""


def loaded(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
    return values_of(load_settings(tmp_path / "s.yaml", {}))["collector"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT.replace("\n", "\r\n"), "utf-16"),
        (TEXT, "utf-16-le"),
        (f"```yaml\n{TEXT}```\n", "utf-8-sig"),
        (TEXT.replace(" ", "\xa0"), "utf-8"),
        (TEXT.replace("collector", "Collector").replace("profile: sonic", "PROFILE: SONiC"), "utf-8"),
        (TEXT.replace("2.5", "'2.5'").replace("shards: 2", 'shards: "2"'), "utf-8"),
    ],
)
def test_settings_read_the_same_however_they_were_typed(tmp_path, text, encoding):
    section = loaded(tmp_path, text, encoding)
    assert section == loaded(tmp_path, TEXT)
    assert [section["gnmi"]["Leaf1"][key] for key in ("username", "password")] == ["007", "Two\xa0Words"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT + "COLLECTOR: {}", "s.yaml:10: collector is set twice"),
        (TEXT.replace("collector", "Collector").replace("shards: 2", "Shards: 2,5"), "s.yaml:3: collector.shards"),
        (TEXT.replace("  shards", "\tshards"), "s.yaml:3: .*not tabs"),
    ],
)
def test_what_is_unclear_names_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, text)
