"""Running a node: backups, health, figures and repairs."""
