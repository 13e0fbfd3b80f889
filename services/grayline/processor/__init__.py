"""Windows telemetry, detects anomalies and correlates them by topology into findings."""
