"""Clients for the protocols that devices and schedulers speak."""
