"""Proposes changes, checks policy, holds them for approval and verifies them."""
