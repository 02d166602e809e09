"""The text of attached files."""

from workers.extract.errors import NoText
from workers.extract.text import attachment_text

__all__ = ["NoText", "attachment_text"]
