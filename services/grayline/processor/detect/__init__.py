"""Within one partition: rates, baselines, anomalies and log signatures."""
