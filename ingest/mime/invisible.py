"""Characters that a model reads and a person does not see."""

import re

_TAGS = "\U000e0000-\U000e007f"
_SELECTORS = "\U000e0100-\U000e01ef"
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{code}\x7f")
    for code in ("gbeng", "gbsct", "gbwls")
)
"""The three emoji that are spelt with tag characters."""

# One variation selector picks the form of a Chinese character. A run of them spells bytes.
_SMUGGLED = re.compile(f"({_FLAGS})|[{_TAGS}]+|[{_SELECTORS}](?<![\u3400-\U0003ffff].)")
_INVISIBLE = re.compile(
    # Joiners shape Persian, Indic scripts and emoji, so they go only where they pad or split Latin.
    "[\u00ad\u034f\u180e\u200b\u2060-\u2064\ufeff]"
    "|[\u200c-\u200f](?<![\u0590-\u1fff\u2600-\U0001ffff].)"
)
_PLANE_14 = b"\xf3\xa0"


def may_smuggle(utf8: bytes) -> bool:
    return _PLANE_14 in utf8


def without_smuggled(text: str) -> str:
    """Without the tag characters and variation selectors in which whole sentences can be spelt."""
    return _SMUGGLED.sub(r"\1", text) if may_smuggle(text.encode(errors="replace")) else text


def without_invisible(text: str) -> str:
    """Without those, and without zero-width padding."""
    return text if text.isascii() else _INVISIBLE.sub("", without_smuggled(text))
