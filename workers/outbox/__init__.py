"""Accepting changes to mail, and carrying them to Gmail. See docs/changes.md."""
