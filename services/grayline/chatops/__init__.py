"""Tells people what needs them and receives their decisions."""
