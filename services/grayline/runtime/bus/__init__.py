"""Kafka: at least once, in order within a partition."""

from grayline.runtime.bus.admin import ensure_topics
from grayline.runtime.bus.consumer import Received, RejectedError, consume, follow
from grayline.runtime.bus.producer import Producer, open_producer

__all__ = ["Producer", "Received", "RejectedError", "consume", "ensure_topics", "follow", "open_producer"]
