"""Bytes become the text that was saved, however short it is."""

import pytest

from grayline.cli.main import main
from grayline.collector.captures.files import numbered_lines
from grayline.collector.captures.saved import SavedOutput
from grayline.collector.sources.parsing.text import as_text
from grayline.collector.sources.parsing.typed_text import to_text
from grayline.runtime.text import TextError, decode
from grayline.runtime.yaml_text import load_yaml

SHORT = ["a,é", "a: ÄÖ", "{}", "rack: R1 \u2013 Nord", "45°C, 3 µs, 9 €", "leaf1,São Paulo\r\n"]


def saved(folder, content):
    (path := folder / "saved").write_bytes(content)
    return SavedOutput(path, pytest.fail)


@pytest.mark.parametrize("text", SHORT)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_short_text(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "cp1252"])
def test_files_with_no_byte_order_mark(tmp_path, encoding):
    inventory = "devices:\r\n  leaf1: {site: Zürich}\r\n".encode(encoding)
    assert load_yaml(inventory) == {"devices": {"leaf1": {"site": "Zürich"}}}
    assert saved(tmp_path, inventory).content.data.decode() == "devices:\n  leaf1: {site: Zürich}\n"


@pytest.mark.parametrize("padding", [b"\x1a", b"\0" * 40])
def test_padding_costs_a_windows_file_no_accents(padding):
    assert to_text("leaf1,Zürich\r\n".encode("cp1252") + padding) == "leaf1,Zürich\n"


def mixed(site):
    return f"devices:\n  leaf1: {{site: {site}}}\n".encode() + "  leaf2: {site: Genève}\n".encode("cp1252")


@pytest.mark.parametrize("read", [load_yaml, to_text])
@pytest.mark.parametrize("site", ["Zürich", "Wrocław", "A \u2013 B", "Київ", "東京"])
def test_a_file_of_two_encodings_is_refused_and_not_garbled(read, site):
    with pytest.raises(TextError, match=r"line 2: .* save all of it as UTF-8"):
        read(mixed(site))


@pytest.mark.parametrize("text", ["# „weiß“", "# «\xa0câblé\xa0»", "# RÉSERVÉ\xa0: salle 2"])
def test_windows_text_whose_bytes_partly_read_as_utf8(text):
    assert decode(text.encode("cp1252")) == text


def test_check_does_not_pass_over_an_inventory_of_two_encodings_in_a_folder(tmp_path, capsys):
    (tmp_path / "inventory.yaml").write_bytes(mixed("Zürich"))
    assert main(["check", str(tmp_path)]) == 2
    assert "save all of it as UTF-8" in capsys.readouterr().err


def test_one_damaged_byte_costs_a_log_none_of_its_times(tmp_path):
    line = "déc. 30 12:00:0{} node1 kernel: mlx5_core 0000:3b:00.0 eth0: Link down\n"
    clean = "".join(map(line.format, range(3))).encode()
    expected, damaged = (
        [(each.record.time, each.record.target) for each in saved(tmp_path, log).entries()]
        for log in (clean, clean[:-1] + b"\xff\n")
    )
    assert damaged == expected
    assert [(time - expected[0][0], device) for time, device in expected] == [(n, "node1") for n in (0, 1000, 2000)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_saved_output_may_have_colours_and_padding(tmp_path, encoding):
    text = "\x1b[31mERROR\x1b[0m at 45°C\n" * 5
    read = saved(tmp_path, (text + "\0" * 4096).encode(encoding)).content.data
    assert read.rstrip(b"\0").decode() == "ERROR at 45°C\n" * 5


def test_a_payload_inside_a_capture_may_be_utf16():
    assert as_text("45°C\r\n".encode("utf-16")) == "45°C\n"


def test_the_only_accent_may_come_late():
    assert decode(b"leaf1,a\n" * 100_000 + b"z\xfcrich").endswith("zürich")


def test_a_log_with_a_torn_progress_bar_stays_utf8(tmp_path):
    log = saved(tmp_path, "12%|█▏ ".encode() + b"\xe2\x96 took 3 " + "µs\n".encode())
    whole = "12%|█▏ \ufffd took 3 µs".encode()
    assert (log.content.data, list(numbered_lines(log.path, pytest.fail))) == (whole + b"\n", [(1, whole)])
