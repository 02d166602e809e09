"""Removes the earlier mail that a reply repeats. When unsure, it keeps."""

from ingest.quotes.history import strip_quotes
from ingest.quotes.markup import strip_html_quotes

__all__ = ["strip_html_quotes", "strip_quotes"]
