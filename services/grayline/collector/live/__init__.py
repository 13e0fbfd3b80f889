"""The I/O of the live collector: one module for each way of reading, and one for publishing."""
