"""Collapses findings into incidents and runs their life cycle."""
