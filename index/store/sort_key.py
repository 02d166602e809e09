"""Moved. This goes once its users have followed."""

from index.sort_key import key_at, thread_key, time_of

__all__ = ["key_at", "thread_key", "time_of"]
