"""The chart, as Helm renders it and as grayline's own loader reads it."""

import re
import subprocess
from importlib import metadata
from pathlib import Path

import msgspec
import pytest
import yaml

from grayline.cli.main import build_parser
from grayline.cli.run import SERVICES
from grayline.local.tools import helm
from grayline.runtime.settings import load_settings, values_of

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "charts/grayline"
FULL = ("--values", str(Path(__file__).with_name("full-values.yaml")))
LEAST = ("--set", "settings.kafka.bootstrap=kafka.example:9092")


def run_helm(*arguments):
    return subprocess.run([helm(), *arguments], capture_output=True, text=True, check=False)


class Release:
    def __init__(self, *arguments, name="grayline"):
        result = run_helm("template", name, CHART, "--namespace", "ops", *arguments)
        assert result.returncode == 0, result.stderr
        self.objects = [each for each in yaml.safe_load_all(result.stdout) if each]
        self.workloads = self.of_kind("Deployment") | self.of_kind("StatefulSet")

    def of_kind(self, kind):
        found = (each for each in self.objects if each["kind"] == kind and "clusterIP" not in each.get("spec", {}))
        return {each["metadata"]["labels"]["app.kubernetes.io/component"]: each for each in found}

    def pod(self, service):
        return self.workloads[service]["spec"]["template"]["spec"]

    def mounted(self, service, kind):
        """The (object, key) behind each file in the pod, by path."""
        volume, mount = self.pod(service)["volumes"][0], self.pod(service)["containers"][0]["volumeMounts"][0]
        sources = (source[kind] for source in volume["projected"]["sources"] if kind in source)
        return {
            f"{mount['mountPath']}/{item['path']}": (source["name"], item["key"])
            for source in sources
            for item in source.get("items", [])
        }

    def settings(self, service, folder, ordinal=0):
        """What the container's arguments, variables and file add up to."""
        container = self.pod(service)["containers"][0]
        args = build_parser("run").parse_args(container["args"])
        assert args.service == service
        assert str(args.config.parent) == container["volumeMounts"][0]["mountPath"]
        file = folder / f"{service}.yaml"
        file.write_text(self.of_kind("ConfigMap")[service]["data"][args.config.name])
        fields = {"metadata.labels['apps.kubernetes.io/pod-index']": str(ordinal)}
        variables = container.get("env", [])
        return load_settings(
            file, {each["name"]: fields[each["valueFrom"]["fieldRef"]["fieldPath"]] for each in variables}
        )


@pytest.fixture(scope="module")
def full():
    return Release(*FULL)


@pytest.mark.parametrize("values", [LEAST, FULL], ids=["least", "full"])
def test_lint_is_clean(values):
    result = run_helm("lint", "--strict", CHART, *values)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_chart_is_for_this_version_and_has_every_service(full):
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == metadata.version("grayline")
    assert set(full.workloads) == set(SERVICES)


def test_nothing_can_change_a_switch_by_default(tmp_path):
    release = Release(*LEAST)
    assert set(release.workloads) == {"collector", "processor", "dedup", "chatops"}
    for service in release.workloads:
        assert release.settings(service, tmp_path).kafka.bootstrap == "kafka.example:9092"
        assert "grayline-changes" not in {name for name, _ in release.mounted(service, "secret").values()}


@pytest.mark.parametrize("service", SERVICES)
def test_settings_load_and_name_exactly_the_mounted_files(full, service, tmp_path):
    text = msgspec.json.encode(values_of(full.settings(service, tmp_path))).decode()
    named = set(re.findall(r'"(/[^"]+)"', text))
    assert named
    assert named == {*full.mounted(service, "secret"), *full.mounted(service, "configMap")}


def test_values_keep_their_types(full, tmp_path):
    settings = full.settings("collector", tmp_path)
    assert (settings.detection.reopen_seconds, settings.detection.limits["pfc_rx_seconds"].floor) == (86400, 0.00001)
    assert settings.collector.gnmi["leaf1"].username == "0123"


@pytest.mark.parametrize(
    ("secret", "holders"),
    [
        (("switches", "write"), {"actuator"}),
        (("switches", "read"), {"collector"}),
        (("people", "oncall"), {"chatops"}),
        (("operators", "oncall"), {"dedup", "chatops"}),
        (("slack", "bot-token"), {"chatops"}),
        (("grayline-changes", "signing-key"), {"remediation"}),
        (("grayline-changes", "actuator-service-token"), {"remediation", "actuator"}),
        (("grayline", "remediation-service-token"), {"remediation", "chatops"}),
        (("grayline", "dedup-service-token"), {"dedup", "remediation"}),
        (("grayline", "postgres-dsn"), set(SERVICES) - {"collector"}),
        (("grayline-actuator-tls", "tls.key"), {"actuator"}),
    ],
)
def test_a_secret_reaches_only_those_who_need_it(full, secret, holders):
    assert {service for service in SERVICES if secret in full.mounted(service, "secret").values()} == holders


@pytest.mark.parametrize("service", SERVICES)
def test_pods_are_locked_down_probed_and_bounded(full, service, tmp_path):
    pod = full.pod(service)
    [container] = pod["containers"]
    assert pod["securityContext"]["runAsNonRoot"] is True
    assert f"USER {pod['securityContext']['runAsUser']}:" in (ROOT / "Dockerfile").read_text()
    assert pod["automountServiceAccountToken"] is False
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert container["resources"]["limits"]["memory"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert full.settings(service, tmp_path).health.listen == f"0.0.0.0:{ports[container[probe]['httpGet']['port']]}"


def test_each_collector_takes_its_shard_from_its_ordinal(full, tmp_path):
    assert full.workloads["collector"]["kind"] == "StatefulSet"
    collector = full.settings("collector", tmp_path, ordinal=2).collector
    assert (collector.shard, collector.shards) == (2, 3)
    ports = full.of_kind("Service")["collector"]["spec"]["ports"]
    assert {(port["protocol"], port["port"]) for port in ports} == {("UDP", 5514), ("TCP", 5514)}


@pytest.mark.parametrize(
    ("client", "server"),
    [("remediation", "dedup"), ("remediation", "actuator"), ("chatops", "remediation"), ("chatops", "dedup")],
)
def test_clients_dial_their_servers_over_tls(full, client, server, tmp_path):
    dialling, serving = full.settings(client, tmp_path).rpc, full.settings(server, tmp_path).rpc
    service = full.of_kind("Service")[server]
    port = service["spec"]["ports"][0]["port"]
    assert getattr(dialling, server).address == f"{service['metadata']['name']}.ops.svc:{port}"
    assert getattr(serving, server).listen == f"0.0.0.0:{port}"
    assert dialling.client_tls.ca_file
    assert serving.server_tls
    assert not dialling.allow_plaintext


def test_plaintext_takes_an_explicit_choice(full, tmp_path):
    assert full.settings("chatops", tmp_path).chatops.server_tls
    settings = Release(*FULL, "--set", "tls.enabled=false").settings("chatops", tmp_path)
    assert (settings.rpc.client_tls, settings.chatops.server_tls) == (None, None)
    assert (settings.rpc.allow_plaintext, settings.chatops.allow_plaintext) == (True, True)


def test_a_change_of_settings_restarts_only_the_pods_that_read_them(full):
    changed = Release(*FULL, "--set", "settings.processor.checkpoint_seconds=5")
    assert [name for name in SERVICES if changed.workloads[name] != full.workloads[name]] == ["processor"]


def test_a_long_release_name_still_gives_valid_distinct_names():
    names = [(each["kind"], each["metadata"]["name"]) for each in Release(*FULL, name="x" * 53).objects]
    assert len(set(names)) == len(names)
    assert max(len(name) for _, name in names) <= 63


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("settings.kafka.bootstrap=", "bootstrap"),
        ("imagge.tag=x", "imagge"),
        ("services.dedup.replica=2", "replica"),
        ("settings.kafka.bootstap=x", "bootstap"),
        ("settings.postgres.dsn=postgresql://inline", "dsn"),
        ("settings.collector.inventory_file=/not/mounted", "inventory_file"),
        ("settings.collector.shards=2", "shards"),
        ("services.actuator.enabled=true", "needs services.remediation"),
    ],
)
def test_bad_values_are_refused_by_name(setting, named):
    result = run_helm("template", "grayline", CHART, *LEAST, "--set", setting)
    assert result.returncode != 0
    assert named in result.stderr
