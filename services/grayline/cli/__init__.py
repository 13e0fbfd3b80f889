"""The grayline command."""
