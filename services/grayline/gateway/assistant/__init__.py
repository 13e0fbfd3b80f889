"""Answers questions from the picture, with or without a language model."""
