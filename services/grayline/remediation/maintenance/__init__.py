"""Drain-first maintenance. It only ever proposes changes: policy, approval and verification are theirs."""
