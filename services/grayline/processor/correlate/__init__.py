"""Across devices: the live graph, and the diagnoses made on it."""
