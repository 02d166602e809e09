"""How much of one message is read. docs/reference/limits.md says what happens past each."""

MAX_MESSAGE_BYTES = 70_000_000
"""Gmail receives up to 50 MB, which base64 makes a third larger."""
MAX_DEPTH = 40
MAX_PARTS = 2_000
MAX_HEADERS = 1_000
MAX_HEADER_BYTES = 100_000
MAX_HEAD_BYTES = 1_000_000
"""All headers together, those of parts included."""
MAX_ADDRESSES = 2_000
MAX_TEXT_CHARS = 2_000_000
MAX_HTML_TAGS = 30_000
"""Building an HTML tree takes time in proportion to tags times depth."""
MAX_HTML_ATTRIBUTES = 100

MAX_SHOWN_CHARS = 10_000_000
"""HTML that is to be shown is refused past this and the following limits."""
MAX_SHOWN_TAGS = 50_000
MAX_SHOWN_DEPTH = 2_000
MAX_SHOWN_EXTRAS = 5_000
"""Options, attributes of `html` and `body`, and any tag's attributes past MAX_HTML_ATTRIBUTES."""
