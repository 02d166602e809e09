"""A draft's body in three sections: the author's words, the signature, and the quoted mail.

Nothing is stored beside the draft. The sections are marked in its HTML with the classes that
Gmail uses, so a draft that was written or edited there splits in the same way.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from ingest.compose.letter import Attachment, Letter, mirror_as_html
from ingest.compose.reading import named_pictures
from ingest.compose.words import Words, is_rendering
from ingest.mime import html_to_text

_MARKED = r"""<(?:div|span)\s[^<>]{0,200}?class=["']?gmail_"""
_EITHER = re.compile(_MARKED + "(?:signature|quote)", re.I)
_QUOTE = re.compile(_MARKED + "quote", re.I)
_DASHES = re.compile(r"\A--[ \xa0]*\n+")
_MOST_TRIED = 50


class Passage(Struct, frozen=True):
    """A signature, or quoted mail. The empty one stands for none."""

    text: str = ""
    html: str = ""

    def __bool__(self) -> bool:
        return bool(self.html)

    @property
    def undashed(self) -> str:
        return _DASHES.sub("", self.text)


class Sections(NamedTuple):
    words: Words
    signature: Passage = Passage()
    quoted: Passage = Passage()


def signature_of(html: str) -> Passage:
    text = html_to_text(html)
    if not text and "<img" not in html.lower():
        return Passage()
    return Passage(
        f"-- \n{text}",
        '<span class="gmail_signature_prefix">-- </span><br>'
        f'<div dir="auto" class="gmail_signature" data-smartmail="gmail_signature">{html}</div>',
    )


def split(letter: Letter) -> Sections:
    """Whatever follows the start of the quote counts as quoted, so an edit cannot drop it."""
    if letter.html is None:
        return Sections(Words(letter.text))
    own, rest = _cut(Passage(letter.text, letter.html), _EITHER)
    signature, quoted = (Passage(), rest) if _QUOTE.match(rest.html) else _cut(rest, _QUOTE)
    is_plain = own.html == mirror_as_html(own.text)
    return Sections(Words(own.text, None if is_plain else own.html), signature, quoted)


def joined(letter: Letter, sections: Sections, pictures: Iterable[Attachment] = ()) -> Letter:
    """The letter with this body. Of its pictures and these, it keeps those that the body shows."""
    words, *others = sections
    text, html = words.text, words.html
    if passages := list(filter(None, others)):
        text = "\n\n".join(filter(None, [text, *(one.text for one in passages)]))
        html = "<br>".join([html or mirror_as_html(words.text), *(one.html for one in passages)])
    named = named_pictures(html or "")
    inline = {one.content_id: one for one in (*letter.inline, *pictures) if one.content_id in named}
    return replace(letter, text=text, html=html, inline=list(inline.values()))


def _cut(whole: Passage, marker: re.Pattern[str]) -> tuple[Passage, Passage]:
    if not (found := marker.search(whole.html)):
        return whole, Passage()
    head, tail = whole.html[: found.start()].removesuffix("<br>"), whole.html[found.start() :]
    at = _start_in_text(whole.text, head, tail)
    if at is None:
        return Passage(html_to_text(head), head), Passage(html_to_text(tail), tail)
    return Passage(whole.text[:at].removesuffix("\n\n"), head), Passage(whole.text[at:], tail)


def _start_in_text(text: str, head: str, tail: str) -> int | None:
    """Where the plain text reaches the first line of `tail`. The author may have typed it too."""
    first_line = html_to_text(tail[:2_000]).partition("\n")[0]
    if not (letters := "".join(first_line.split())[:40]):
        return None
    # Gmail wraps the plain text, also inside an address.
    opening = re.compile(r"^[ \t]*" + r"\s*".join(map(re.escape, letters)), re.M)
    starts = [found.start() for found in islice(opening.finditer(text), _MOST_TRIED)]
    for at in starts if len(starts) > 1 else ():
        before = text[:at].removesuffix("\n\n")
        if head == mirror_as_html(before) or is_rendering(head, before):
            return at
    earlier = len(opening.findall(html_to_text(head))) if len(starts) > 1 else 0
    return starts[earlier] if earlier < len(starts) else None
