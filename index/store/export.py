"""Moved. This goes once its users have followed."""

from index.export import export

__all__ = ["export"]
