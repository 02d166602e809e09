"""Moved. This goes once its users have followed."""

from index.snapshot import JUST_COPIED, changed_at, left_as_found, pack, pack_open, unpack

__all__ = ["JUST_COPIED", "changed_at", "left_as_found", "pack", "pack_open", "unpack"]
