"""Whether a fabric is fit: its capacity, the acceptance checks, and the configuration that it should have."""
