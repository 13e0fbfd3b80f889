"""The model's state in the formats that real devices use, for captures and live servers alike."""
