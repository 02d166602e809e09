"""Mail as bytes in, headers, parts and readable text out."""

from ingest.mime.addresses import parse_addresses
from ingest.mime.body import attachments, find_part, part_bytes, read_body
from ingest.mime.charsets import decode_text
from ingest.mime.envelope import describe, parse_mail
from ingest.mime.headers import header, read_headers
from ingest.mime.html import html_to_text
from ingest.mime.text import html_of, readable_text
from ingest.mime.visibility import visible_html

__all__ = [
    "attachments",
    "decode_text",
    "describe",
    "find_part",
    "header",
    "html_of",
    "html_to_text",
    "parse_addresses",
    "parse_mail",
    "part_bytes",
    "read_body",
    "read_headers",
    "readable_text",
    "visible_html",
]
