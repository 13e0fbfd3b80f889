"""Reads the host that it runs on, and sends what it finds to a collector as capture lines."""
