"""Drafts, replies and forwards: bytes in, bytes out."""

from ingest.compose.addresses import format_addresses, recipients
from ingest.compose.letter import Attachment, Letter
from ingest.compose.reading import read_letter
from ingest.compose.replies import forward, reply_to
from ingest.compose.writing import write_letter

__all__ = [
    "Attachment",
    "Letter",
    "format_addresses",
    "forward",
    "read_letter",
    "recipients",
    "reply_to",
    "write_letter",
]
