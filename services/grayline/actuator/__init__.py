"""Carries out approved changes; the only holder of write credentials."""
