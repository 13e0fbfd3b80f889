"""Care of a deployment's data: backup, restore and dead letters."""
