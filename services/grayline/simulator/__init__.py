"""A simulated fabric that speaks the real protocols on loopback."""
