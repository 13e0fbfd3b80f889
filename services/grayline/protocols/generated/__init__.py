"""gRPC stubs, compiled from proto/ by `python -m tools.generate`."""
