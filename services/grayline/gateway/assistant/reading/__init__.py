"""Makes out what a question asks, about what and about when, without a language model."""
