import re
from pathlib import Path

import pytest

from grayline.model.errors import InputError
from grayline.remediation.policy import parse_policy
from grayline.remediation.policy_file import PolicyFile
from tests.support.changes import POLICY

CONDITION = 'device.role in ["leaf", "spine"]'


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "Expected `object`"),
        ("rules: []", "version"),
        ("version: 1\nrules:\n\t- name: a", "line 3: not valid YAML"),
        (POLICY + "dryrun: true", "dryrun"),
        (POLICY + "dry_run: true", "dry_run is given twice"),
        (POLICY + "guards: {min_uplink_share: 0}", "min_uplink_share"),
        (POLICY.replace("shut_port", "reboot"), "reboot"),
        (POLICY.replace("[oncall, netops]", "[]"), "names no approvers"),
        (POLICY.replace(CONDITION, "device.role =="), "is not CEL"),
        (POLICY.replace(CONDITION, "device.rol == 'leaf'"), "rol"),
        (POLICY.replace(CONDITION, "switch.role == 'leaf'"), "switch"),
        (POLICY.replace(CONDITION, "device.role"), "neither true nor false"),
        (POLICY.replace(CONDITION, "size(jobs) > 0 && peer.rak == 'r1'"), "peer.rak"),
        (POLICY.replace(CONDITION, "device.rail == 0"), 'write "0"'),
        (POLICY.replace(CONDITION, "port.up == 'true'"), "not text"),
        (POLICY.replace(CONDITION, "incident.kind in ['link_flap', 'link_degarded']"), "link_degarded"),
        (POLICY.replace(CONDITION, "risk >= 'medium'"), "by its spelling"),
        (POLICY + "    ports: [management]", "management"),
        (POLICY + "    roles: [network]", "the role network"),
        (POLICY + "    windows: [nights]", "the window nights"),
        (POLICY + "    automatic: true\n    risk: high", "automatic at high risk"),
        (POLICY.replace("netops", "grayline"), "not a person"),
        (POLICY + "windows: {nights: {start: '22:00', end: '25:00'}}", "end"),
        (POLICY + "windows: {nights: {start: '22:00', end: '04:00', zone: Mars/Base}}", "no time zone"),
        (POLICY + "freezes: [{name: f, start: 2027-01-02T00:00:00Z, end: 2027-01-01T00:00:00Z}]", "ends before"),
        (POLICY + "freezes: [{name: f, start: 2027-01-01T00:00:00, end: 2027-01-02T00:00:00}]", "timezone"),
        (POLICY + "    effect: deny", "takes no approvers"),
        (POLICY + "  - {name: fabric-ports, actions: [shut_port], effect: deny}", "two rules"),
    ],
)
def test_a_faulty_policy_is_refused_with_its_file_and_cause(text, named):
    with pytest.raises(InputError, match=rf"(?s)^policy\.yaml: .*{re.escape(named)}"):
        parse_policy(text, "policy.yaml")


@pytest.mark.parametrize(
    "condition",
    [
        'incident.kind != "" && capacity_left >= 0.75 && port.up == true',
        'device.name == "risk > 1" || size(device.rack) == 0',
        'incident.kind == "link_" + "flap" || jobs == [] || "4711" in jobs',
    ],
)
def test_a_sound_condition_is_not_taken_for_a_mistake(condition):
    assert parse_policy(POLICY.replace(CONDITION, f"'{condition}'"), "policy.yaml").rules[0].when == condition


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_as_people_type_and_save_it(tmp_path, encoding):
    path = tmp_path / "policy.yaml"
    path.write_text(POLICY.replace("  ", "\xa0\xa0") + "windows: {w: {start: 22:00, end: 04:00}}", encoding=encoding)
    assert PolicyFile(path).read().windows["w"].start == "22:00"


def test_a_policy_is_a_dry_run_until_it_says_otherwise():
    assert parse_policy("version: 1", "policy.yaml").dry_run


def test_the_file_is_followed_and_a_broken_one_does_not_fall_back(tmp_path):
    path = tmp_path / "policy.yaml"
    file = PolicyFile(path)
    with pytest.raises(InputError, match="cannot read"):
        file.read()
    path.write_text(POLICY)
    assert not file.read().dry_run
    path.write_text("version: 1")
    assert file.read().dry_run
    path.write_text("version: [")
    with pytest.raises(InputError):
        file.read()


def test_the_manual_s_policy_loads():
    manual = (Path(__file__).parents[2] / "docs" / "policy.md").read_text()
    example = re.search(r"```yaml\n(version: 1.*?)```", manual, re.DOTALL)
    assert parse_policy(example[1], "policy.md").rules
