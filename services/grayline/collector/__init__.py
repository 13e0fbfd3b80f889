"""Reads devices and publishes normalised counters, logs and topology."""
