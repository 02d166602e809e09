"""Keeping an inbox's index equal to Gmail. See docs/architecture.md."""
