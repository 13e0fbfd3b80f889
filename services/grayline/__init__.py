"""Finds gray failures in GPU clusters, pages once, and holds the fix until a person approves."""
