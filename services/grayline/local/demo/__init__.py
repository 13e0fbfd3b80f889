"""The demo: every service against a simulated fabric, and a story that is checked from the outside."""
