"""The Grafana dashboards in charts/grayline/monitoring."""

import json
from typing import Any

Json = dict[str, Any]
_SOURCE = {"type": "prometheus", "uid": "${source}"}
_OURS = 'job="$deployment",namespace=~"$namespace"'
_JOB = f'{_OURS},job_id="$job_id"'
_COLUMNS, _HEIGHT = 24, 8


def _graph(title: str, unit: str, *queries: tuple[str, str], width: int = 8, overrides: tuple[Json, ...] = ()) -> Json:
    """Each query is (legend, expression)."""
    targets = [{"refId": chr(65 + at), "legendFormat": name, "expr": expr} for at, (name, expr) in enumerate(queries)]
    return {
        "type": "timeseries",
        "title": title,
        "datasource": _SOURCE,
        "targets": targets,
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": list(overrides)},
        "options": {"tooltip": {"mode": "multi"}},
        "gridPos": {"w": width, "h": _HEIGHT},
    }


def _table(title: str, expr: str, value: str, unit: str) -> Json:
    columns = {"excludeByName": {"Time": True}, "renameByName": {"Value": value}}
    return {
        "type": "table",
        "title": title,
        "datasource": _SOURCE,
        "targets": [{"refId": "A", "expr": expr, "instant": True, "format": "table"}],
        "transformations": [{"id": "organize", "options": columns}],
        "fieldConfig": {"defaults": {}, "overrides": [_override(value, {"unit": unit})]},
        "gridPos": {"w": 12, "h": _HEIGHT},
    }


def _override(name: str, properties: Json) -> Json:
    listed = [{"id": key, "value": value} for key, value in properties.items()]
    return {"matcher": {"id": "byName", "options": name}, "properties": listed}


def _variable(name: str, series: str, label: str, **more: object) -> Json:
    query = f"label_values({series}, {label})"
    return {"type": "query", "name": name, "datasource": _SOURCE, "query": query, "refresh": 2, "sort": 1, **more}


def _dashboard(uid: str, title: str, panels: list[Json], variables: list[Json], annotations: list[Json]) -> str:
    filled = 0
    for number, panel in enumerate(panels, start=1):
        panel["id"] = number
        panel["gridPos"] |= {"x": filled % _COLUMNS, "y": filled // _COLUMNS * _HEIGHT}
        filled += panel["gridPos"]["w"]
    choices = [
        {"type": "datasource", "name": "source", "query": "prometheus"},
        _variable("deployment", "grayline_ready", "job"),
        # Outside Kubernetes there is no such label, which `.*` also matches.
        _variable("namespace", 'grayline_ready{job="$deployment"}', "namespace", includeAll=True, allValue=".*"),
    ]
    dashboard = {
        "uid": uid,
        "title": title,
        "tags": ["grayline"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "templating": {"list": choices + variables},
        "annotations": {"list": annotations},
        "panels": panels,
    }
    return json.dumps(dashboard, indent=1) + "\n"


def _jobs() -> str:
    share = {"unit": "percentunit", "custom.axisPlacement": "right", "custom.fillOpacity": 25}
    overlay = _graph(
        "Job $job_id: step time over pauses and ECN marks",
        "s",
        ("step", f"max(grayline_job_step_seconds{{{_JOB}}})"),
        ("usual step", f"max(grayline_job_usual_step_seconds{{{_JOB}}})"),
        ("paused", f"max(grayline_job_paused_ratio{{{_JOB}}})"),
        ("marked", f"max(grayline_job_ecn_marked_ratio{{{_JOB}}})"),
        width=24,
        overrides=(
            _override("step", {"custom.lineWidth": 3}),
            _override("usual step", {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}}),
            _override("paused", share),
            _override("marked", share),
        ),
    )
    steps, usual = (f"max by (job_id) (grayline_job_{name}_seconds{{{_OURS}}})" for name in ("step", "usual_step"))
    live = f"max by (incident, kind, severity, team, cause) (grayline_incident_start_timestamp_seconds{{{_OURS}}})"
    lost = f"max by (job_id, incident, kind) (grayline_incident_lost_gpu_seconds{{{_OURS}}})"
    counts = f"sum by (severity) (max by (kind, severity, status, team, muted) (grayline_incidents{{{_OURS}}}))"
    panels = [
        overlay,
        _graph("Job $job_id: traffic of a NIC", "Bps", ("sent", f"max(grayline_job_sent_bytes_per_second{{{_JOB}}})")),
        _graph("The most slowed jobs", "percentunit", ("{{job_id}}", f"topk(10, {steps} / {usual} - 1)")),
        _graph("Live incidents", "short", ("{{severity}}", counts)),
        _table("Live incidents", f"{live} * 1000", "began", "dateTimeAsIso"),
        _table("What they have cost", f"{lost} / 3600", "GPU-hours", "short"),
    ]
    incidents = {
        "name": "Incidents that affect the job",
        "datasource": _SOURCE,
        "enable": True,
        "iconColor": "red",
        "expr": f"max by (incident, kind) (grayline_incident_job{{{_JOB}}})",
        "step": "30s",
        "titleFormat": "{{kind}}",
        "textFormat": "{{incident}}",
    }
    job = _variable("job_id", f'{{__name__=~"grayline_job_.*",{_OURS}}}', "job_id")
    return _dashboard("grayline-jobs", "grayline: jobs and incidents", panels, [job], [incidents])


def _health() -> str:
    def by(labels: str, metric: str, how: str = "max") -> tuple[str, str]:
        legend = " ".join(f"{{{{{label}}}}}" for label in labels.split(", "))
        series = f"{metric}{{{_OURS}}}"
        return legend, f"{how} by ({labels}) ({f'rate({series}[5m])' if metric.endswith('_total') else series})"

    def p99(histogram: str, labels: str = "le") -> str:
        return f"histogram_quantile(0.99, sum by ({labels}) (rate({histogram}_bucket{{{_OURS}}}[5m])))"

    panels = [
        _graph(
            "Freshness",
            "s",
            ("age of the last tick", f"min(grayline_freshness_seconds{{{_OURS}}})"),
            ("p99 from a tick's end to its incidents", p99("grayline_tick_delay_seconds")),
        ),
        _graph("Ready replicas", "short", by("component", "grayline_ready", "sum")),
        _graph("Targets", "short", by("source, state", "grayline_targets", "sum")),
        _graph("Lag", "short", by("consumer", "grayline_consumer_lag_records", "sum")),
        _graph("Delay of a record, p99", "s", ("{{consumer}}", p99("grayline_record_delay_seconds", "le, consumer"))),
        _graph("Records handled", "ops", by("consumer", "grayline_records_consumed_total", "sum")),
        _graph("Dead letters", "ops", by("consumer", "grayline_dead_letters_total", "sum")),
        _graph("Waiting in the spool", "bytes", by("instance, medium", "grayline_spool_bytes")),
        _graph("Waiting in the outbox", "short", by("component", "grayline_outbox_messages")),
        _graph("Oldest undelivered notice", "s", by("receiver", "grayline_undelivered_seconds")),
        _graph("Changes, open or of the last day", "short", by("state", "grayline_changes")),
        _graph("gRPC calls", "ops", by("method, code", "grayline_rpc_calls_total", "sum")),
        _graph("Stalled loops", "short", by("component, loop", "grayline_loop_stalled")),
        _graph("CPU cores", "short", by("component", "process_cpu_seconds_total", "sum")),
        _graph("Memory", "bytes", by("component", "process_resident_memory_bytes")),
    ]
    return _dashboard("grayline-health", "grayline: its own health", panels, [], [])


def dashboard_files() -> dict[str, str]:
    return {"grayline-jobs.json": _jobs(), "grayline-health.json": _health()}
