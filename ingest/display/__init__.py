"""Makes a stranger's HTML safe to show, as its sender designed it."""

from ingest.display.document import Cleaned, clean_html, text_as_html
from ingest.display.images import inline_cids

__all__ = ["Cleaned", "clean_html", "inline_cids", "text_as_html"]
