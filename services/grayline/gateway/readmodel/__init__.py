"""What the gateway knows, built from the topics or from a capture. Only `postgres` does I/O."""
