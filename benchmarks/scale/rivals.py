"""Prometheus with Alertmanager and VictoriaMetrics with vmalert, scraping the collector's pages for the same faults.

Each is run in two ways: storing every series, and dropping those that grayline skips.
"""

import json
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from benchmarks.scale.counters import SWITCH_METRICS
from benchmarks.scale.exporters import exporters
from benchmarks.scale.generator import COPY_PATH
from benchmarks.scale.wire import series_name
from grayline.collector.sources.prometheus.decoder import is_read
from grayline.local.processes import LOOPBACK, Supervisor, free_port, port_is_open
from grayline.local.servers.tools import to_stderr
from grayline.model.names import Place
from tests.support.peers.programs import from_debian, relocated_alertmanager


def _rate(metric: str) -> str:
    return f"rate({series_name(metric)}[30s])"


_SENT = _rate("tx_bytes")
_RULES = {
    "CrcErrors": f"{_rate('crc_errors')} > 1",
    "Paused": f"{_rate('pfc_rx_seconds')} > 0.01",
    "Marked": f"{_rate('ecn_marked')} > 1e5",
    "Dropping": f"{_rate('queue_drops')} > 5",
    "UnlikeItsPeers": (
        f"abs({_SENT} - on (instance) group_left avg by (instance) ({_SENT}))"
        f" / on (instance) group_left stddev by (instance) ({_SENT}) > 6"
    ),
    "CrcErrorsAtNic": "rate(node_ethtool_received_crc_errors_phy[30s]) > 1",
    "PausedAtNic": "rate(node_ethtool_received_prio3_pause_duration[30s]) > 1e4",
    "HotGpu": "DCGM_FI_DEV_GPU_TEMP > 85",
    "Xid": "DCGM_FI_DEV_XID_ERRORS > 0",
}


class Target(NamedTuple):
    device: str
    address: str


class Rival(ABC):
    def __init__(self, name: str, supervisor: Supervisor, programs: Path) -> None:
        self.name, self._supervisor, self._programs = name, supervisor, programs
        self._folder = supervisor.log_dir / name.replace(" ", "-").replace(",", "")
        self._port, self._alerts_port = free_port(), free_port()
        self.pids: dict[str, int] = {}

    @abstractmethod
    def start(self, scraping: dict[str, Any], rules: dict[str, Any]) -> None: ...

    @abstractmethod
    def _alerts(self) -> list[dict[str, Any]]: ...

    def alerted(self) -> set[Place]:
        labels = (alert["labels"] for alert in self._alerts() if alert["labels"]["alertname"].startswith("CrcErrors"))
        return {Place(each["name"], each.get("interface") or each["device"]) for each in labels}

    def scrapes(self, seconds: int, until: float) -> float:
        """How many succeeded."""
        query = urlencode({"query": f"sum(sum_over_time(up[{seconds}s]))", "time": until})
        return sum(float(each["value"][1]) for each in _get(self._port, f"/api/v1/query?{query}")["data"]["result"])

    def _file(self, name: str, content: object) -> Path:
        self._folder.mkdir(exist_ok=True)
        (self._folder / name).write_text(json.dumps(content))
        return self._folder / name

    def _start(self, program: Path, port: int, *flags: str) -> None:
        name = f"{self._folder.name}-{program.name}"
        self.pids[name] = self._supervisor.start(name, [program, *flags]).pid
        self._supervisor.wait_until_ready(name, lambda: port_is_open(port))


class _Prometheus(Rival):
    def start(self, scraping: dict[str, Any], rules: dict[str, Any]) -> None:
        alerts = f"{LOOPBACK}:{self._alerts_port}"
        routes = self._file("alertmanager.yml", {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]})
        self._start(
            relocated_alertmanager(self._programs),
            self._alerts_port,
            *(f"--config.file={routes}", f"--web.listen-address={alerts}", "--cluster.listen-address="),
            f"--storage.path={self._folder / 'alerts'}",
        )
        alerting = {
            "rule_files": [str(self._file("rules.yml", rules))],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alerts]}]}]},
        }
        self._start(
            self._programs / "usr/bin/prometheus",
            self._port,
            f"--config.file={self._file('prometheus.yml', scraping | alerting)}",
            *(f"--web.listen-address={LOOPBACK}:{self._port}", f"--storage.tsdb.path={self._folder / 'data'}"),
        )

    def _alerts(self) -> list[dict[str, Any]]:
        return list(_get(self._alerts_port, "/api/v2/alerts"))


class _VictoriaMetrics(Rival):
    def start(self, scraping: dict[str, Any], rules: dict[str, Any]) -> None:
        """By default rules look 30 s into the past, which costs the same and would only make the run longer."""
        self._start(
            self._programs / "usr/bin/victoria-metrics",
            self._port,
            *(f"-promscrape.config={self._file('scrape.yml', scraping)}", "-search.latencyOffset=5s"),
            *(f"-httpListenAddr={LOOPBACK}:{self._port}", f"-storageDataPath={self._folder / 'data'}"),
        )
        self._start(
            self._programs / "usr/bin/vmalert",
            self._alerts_port,
            *(f"-rule={self._file('rules.yml', rules)}", "-rule.evalDelay=5s", "-notifier.blackhole"),
            *(f"-httpListenAddr={LOOPBACK}:{self._alerts_port}", f"-datasource.url=http://{LOOPBACK}:{self._port}"),
        )

    def _alerts(self) -> list[dict[str, Any]]:
        return [
            each for each in _get(self._alerts_port, "/api/v1/alerts")["data"]["alerts"] if each["state"] == "firing"
        ]


def start_rivals(supervisor: Supervisor, targets: Sequence[Target], *, dropping: bool) -> list[Rival]:
    # Debian's unstable suite has the newest builds.
    programs = from_debian("prometheus", "prometheus-alertmanager", "victoria-metrics", suite="sid")
    to_stderr("rivals: " + " ".join((programs / "versions").read_text().split()))
    read = [name for page in exporters().values() for name in page.names if is_read(name)]
    keep = {
        "action": "keep",
        "source_labels": ["__name__"],
        "regex": "|".join([*read, *map(series_name, SWITCH_METRICS)]),
    }
    job = {
        "job_name": "cluster",
        "metrics_path": COPY_PATH,
        "static_configs": [{"targets": [address], "labels": {"name": device}} for device, address in targets],
    }
    rules = [{"alert": name, "expr": expression, "for": "10s"} for name, expression in _RULES.items()]
    rivals: list[Rival] = []
    for name, kind in (("Prometheus", _Prometheus), ("VictoriaMetrics", _VictoriaMetrics)):
        rivals.append(rival := kind(f"{name}, {'dropping' if dropping else 'storing all'}", supervisor, programs))
        jobs = [job | {"metric_relabel_configs": [keep] * dropping}]
        rival.start(
            {"global": {"scrape_interval": "10s"}, "scrape_configs": jobs},
            {"groups": [{"name": "cluster", "interval": "10s", "rules": rules}]},
        )
    return rivals


def _get(port: int, path: str) -> Any:
    with urllib.request.urlopen(f"http://{LOOPBACK}:{port}{path}", timeout=60) as response:
        return json.load(response)
