"""Keeping an inbox's index equal to Gmail. See docs/internals/sync.md."""
