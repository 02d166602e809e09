"""Base64 as JSON carries it. Damage is refused, unlike in the parts of a message."""

import pybase64


def from_base64(text: str) -> bytes:
    """Either alphabet, padded or not. Raises ValueError."""
    text = text.replace("\r", "").replace("\n", "").rstrip("=")
    text = text.replace("+", "-").replace("/", "_")
    return pybase64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
