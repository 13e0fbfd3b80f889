"""What only acceptance reads: running configuration, subnet managers and the results of load tests."""
