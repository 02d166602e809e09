"""Gmail and mail formats."""
