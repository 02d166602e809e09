"""Moved. This goes once its users have followed."""

from index.transaction import Transaction

__all__ = ["Transaction"]
