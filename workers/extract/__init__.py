"""The text of attached files."""

from workers.extract.errors import Unreadable
from workers.extract.text import attachment_text

__all__ = ["Unreadable", "attachment_text"]
