"""The author's own words as sentences, each with the people whom it addresses by name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from index.records import Address
from index.search.languages import GREETINGS

READ_CHARS = 2_000
_WRAPPED_AT = 55
"""A line this long that ends no sentence was broken by a mail program, not by its author."""

_END = re.compile(r"(?<=[.!?])[\"')]?\s+|(?<=[。！？])|\s--+\s?|\s[–—]\s")
_ABBREVIATION = re.compile(
    r"\b(?:\w|mrs?|ms|dr|st|no|nr|vs|ext|inc|corp|approx|mtg|pls"
    r"|jan|feb|aug|sept?|oct|nov|dec|\d\d?)\.$",
    re.IGNORECASE,
)
_URL = re.compile(r"<?(?:https?://|www\.|mailto:)\S+")
_NAME = r"(?:(?:mrs?|ms|dr|herr|frau)\.? )?@?[^\W\d_]{2,20}+"
_CALLING = re.compile(
    rf"(?:(?:{'|'.join(sorted(GREETINGS))})[ ,]+)?"
    rf"({_NAME}(?:(?:, | and | & |/){_NAME})?) ?(?:[,:;!，]+|-+|$) ?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]+")
_NOT_NAMES = frozenset("and mr mrs ms dr herr frau".split())
_SMALL_PRINT = re.compile(
    r"intended (?:recipient|addressee)|intended (?:only|solely) for|received this \S+ in error"
    r"|(?:may contain|contains?) (?:\w+,? ){0,3}(?:confidential|privileged)"
    r"|nicht der richtige (?:adressat|empfänger)|e-mail (?:irrtümlich|enthält vertrauliche)"
    r"|(?:êtes pas le|exclusive de ses) destinataire|mensaje por error|messaggio per errore",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str
    body: str
    """Without the name or word that opens it, as in "Ann, " or "Also, "."""
    addressed: frozenset[int] | None
    """The positions of those whom it calls by name among the recipients. None if nobody."""


def sentences_of(words: str, recipients: list[Address]) -> Iterator[Sentence]:
    """A name holds for the sentences after it, until another is called."""
    addressed = None
    for number, text in enumerate(_split(words[:READ_CHARS])):
        if len(text) > 30 and _SMALL_PRINT.search(text):
            return
        body = text
        if calling := _CALLING.match(text):
            body = text[calling.end() :]
            if len(recipients) > 1:
                named = _named(calling[1], recipients)
                # A word that is nobody's name may be a nickname, or only "Also".
                addressed = named if named or not number else addressed
        yield Sentence(text, body, addressed)


def _split(words: str) -> Iterator[str]:
    if "://" in words or "www." in words or "mailto:" in words:
        words = _URL.sub("", words)
    paragraph, held = "", ""
    for line in (*words.split("\n"), ""):
        paragraph += line
        if len(line) >= _WRAPPED_AT and line[-1] != ":":
            paragraph += " "
            continue
        for piece in _END.split(paragraph):
            held += piece
            if held.endswith(".") and _ABBREVIATION.search(held, max(len(held) - 8, 0)):
                held += " "
            elif held:
                yield held.strip()
                held = ""
        if held:
            yield held.strip()
        paragraph = held = ""


def _named(called: str, recipients: list[Address]) -> frozenset[int] | None:
    """None unless every name is that of a recipient."""
    known = [
        _WORD.findall(f"{one.name.partition('@')[0]} {one.address.partition('@')[0]}".lower())
        for one in recipients[:30]
    ]
    places: set[int] = set()
    for name in set(_WORD.findall(called.lower())) - _NOT_NAMES:
        if not (its := {place for place, names in enumerate(known) if name in names}):
            return None
        places |= its
    return frozenset(places) or None
