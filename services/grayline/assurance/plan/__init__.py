"""The configuration that the inventory calls for, and how far the fabric is from it."""
