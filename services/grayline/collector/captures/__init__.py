"""Recorded input: JSON Lines of what a collector received."""

from grayline.collector.captures.playback import capture_batches

__all__ = ["capture_batches"]
