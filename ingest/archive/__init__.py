"""Reads mail archives: Takeout and other mbox files, Maildir and .eml."""

from ingest.archive.archive import Archive, ArchivedMail, open_archive

__all__ = ["Archive", "ArchivedMail", "open_archive"]
