"""Rules: saving them, and running them on new mail."""
