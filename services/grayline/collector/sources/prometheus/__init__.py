"""Prometheus exposition pages."""
