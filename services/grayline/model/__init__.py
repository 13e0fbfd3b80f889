"""Events, the metric catalogue and the topology: plain data shared by every service."""
