"""The tools that agents, the standard questions and a language model all read with."""
