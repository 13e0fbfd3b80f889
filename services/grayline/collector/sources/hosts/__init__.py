"""The files and tools of a GPU host."""
