"""`grayline up` on a user's own settings."""

import pytest
import yaml

from grayline.local.processes import LOOPBACK, free_port
from grayline.local.settings_file import published
from grayline.local.up import cautions, services_for
from grayline.model.errors import InputError
from grayline.protocols.webhooks import new_secret
from grayline.runtime.settings import Settings, settings_from
from tests.support.commands import User

OBSERVERS = {"collector", "processor", "dedup"}
SWITCH = {"leaf1": {"platform": "sonic", "address": "leaf1.example:8080"}}


def test_a_second_start_keeps_the_data(tmp_path):
    user, config = User(tmp_path), tmp_path / "grayline.yaml"
    (tmp_path / "policy.yaml").write_text("{version: 1, rules: []}")
    values = {
        "remediation": {"policy_file": "policy.yaml"},
        "chatops": {"listen": f"{LOOPBACK}:{free_port()}", "people": {"oncall": new_secret()}},
    }
    config.write_text(yaml.safe_dump(values))
    with user.started("up", "--config", config) as up:
        up.says("grayline is up")
        assert up.services() == OBSERVERS | {"remediation", "chatops"}
        assert user.listed("incidents") == []
        user.run("changes", "propose", "shut-port", "leaf1:Ethernet0", "--note", "first start")
        [proposed] = user.listed("changes")
        assert up.ends(by_ctrl_c=True) == 0, up.output
    assert "no `grayline demo` or `grayline up` is running" in user.run("changes", "list").stderr

    folder = (tmp_path / "grayline/up").rename(tmp_path / "moved")
    with user.started("up", "--config", config, "--data-dir", folder) as up:
        up.says(f"changes list --config {folder}/settings.yaml")
        [kept] = user.listed("changes", "--config", folder / "settings.yaml")
        assert (kept["id"], kept["note"]) == (proposed["id"], "first start")
        assert up.ends(by_ctrl_c=True) == 0, up.output


@pytest.mark.parametrize(
    ("values", "more"),
    [
        ({}, set()),
        ({"chatops": {"endpoints": {"chat": {"url": "https://chat.example", "secret": "s"}}}}, {"chatops"}),
        ({"remediation": {"policy_file": "policy.yaml"}}, {"remediation"}),
        ({"remediation": {"policy_file": "policy.yaml"}, "actuator": {"devices": SWITCH}}, {"remediation", "actuator"}),
    ],
)
def test_services_run_only_when_configured(values, more):
    assert set(services_for(settings_from(values))) == OBSERVERS | more


def test_settings_that_cannot_do_what_they_seem_to_are_pointed_out():
    with pytest.raises(InputError, match="policy_file"):
        services_for(settings_from({"actuator": {"devices": SWITCH}}))
    assert "nothing is watched" in cautions(Settings())[0]
    assert "its own servers" in cautions(settings_from({"kafka": {"bootstrap": "kafka.example:9092"}}))[-1]


def test_a_users_own_file_in_the_data_folder_is_not_overwritten(tmp_path):
    own = tmp_path / "settings.yaml"
    own.write_text("collector: {}\n")
    with pytest.raises(InputError, match="overwritten"), published(own, Settings()):
        pass
    assert own.read_text() == "collector: {}\n"
