"""Calculations on the fabric's capacity."""
