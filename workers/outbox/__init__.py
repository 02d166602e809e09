"""Accepting changes to mail, and carrying them to Gmail. See docs/guide/changes.md."""
