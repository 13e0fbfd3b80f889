"""The gateway: one picture of incidents, fabric, jobs and changes, for people and programs."""
