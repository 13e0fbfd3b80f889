"""Measurements on simulated fabrics. Unlike the product, these import both the simulator and the services."""
