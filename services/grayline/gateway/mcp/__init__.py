"""The Model Context Protocol server: the assistant's tools for other people's agents."""
