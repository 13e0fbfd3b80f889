"""One driver for each platform that the actuator can change."""
