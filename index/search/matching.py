"""How well one message matches some words (BM25), and the passage that shows it best."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from index.records import Card, ParsedMail
from index.search.folding import fold

PASSAGE_CHARS = 240

_K1, _B = 0.9, 0.6
_USUAL_CHARS = 1_500
_HEADING, _RECIPIENTS, _QUOTED, _FILE = 3.0, 0.5, 0.5, 0.7
"""What a word counts for there, beside one in the author's own text."""
_MOST_CHARS = 100_000
_MOST_PLACES = 30
_LETTERS = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else 32
    for byte in range(256)
)
_PIECE = re.compile(r".{1,60}\S{0,20}", re.DOTALL)
_QUOTED_LINES = re.compile(r"^>.*", re.MULTILINE)


class Term(NamedTuple):
    """A word of the query."""

    forms: tuple[str, ...]
    """The folded words, or phrases, that count as it."""
    weight: float = 1


class Match(NamedTuple):
    passage: str
    filename: str | None
    """The attached file that matches best, if any does."""


class _Text:
    """A text, and its folded words with spaces around them."""

    def __init__(self, text: str) -> None:
        self.text = text = text[:_MOST_CHARS]
        # Folding changes lengths, so it is done in pieces whose starts are known on both sides.
        self._pieces = [text] if text.isascii() else _PIECE.findall(text)
        self._folded = [fold(piece).encode() for piece in self._pieces]
        self.line = b" %s " % b"".join(self._folded).translate(_LETTERS)

    def count(self, needles: list[bytes]) -> int:
        return sum(map(self.line.count, needles))

    def places(self, needles: list[bytes]) -> list[int]:
        found: list[int] = []
        for needle in needles:
            at = -1
            while len(found) < _MOST_PLACES and (at := self.line.find(needle, at + 1)) >= 0:
                found.append(self._place_of(at))
        return found

    def _place_of(self, at: int) -> int:
        folded, written = self._starts
        piece = bisect_right(folded, at) - 1
        share = len(self._pieces[piece]) / max(len(self._folded[piece]), 1)
        return written[piece] + round((at - folded[piece]) * share)

    @cached_property
    def _starts(self) -> list[list[int]]:
        sides: tuple[Sequence[bytes | str], ...] = (self._folded, self._pieces)
        return [list(accumulate(map(len, side[:-1]), initial=0)) for side in sides]


class Matcher:
    """Scores messages against the terms of one query."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = [(_needles(term), term.weight) for term in terms]

    def estimate(self, card: Card, in_text: int, in_heading: int) -> float:
        """From its card alone. The masks have a bit for each term that it has, and has there."""
        return self.bm25(
            [
                (in_text >> bit & 1) + _HEADING * (in_heading >> bit & 1)
                for bit in range(len(self.terms))
            ],
            card.length,
        )

    def read(self, mail: ParsedMail) -> "Reading":
        return Reading(self, mail)

    def bm25(self, counts: Sequence[float], chars: int) -> float:
        damping = _K1 * (1 - _B + _B * chars / _USUAL_CHARS)
        return sum(
            weight * count / (count + damping)
            for (_, weight), count in zip(self.terms, counts, strict=True)
        )


class Reading:
    """One message, split into what its author wrote, what they quoted, and its files."""

    def __init__(self, matcher: Matcher, mail: ParsedMail) -> None:
        self._matcher, self._mail = matcher, mail
        cut = mail.quoted_from or len(mail.text)
        own, quoted = mail.text[:cut], mail.text[cut:]
        if "\n>" in own or own.startswith(">"):
            own, quoted = (
                _QUOTED_LINES.sub("", own),
                "\n".join([*_QUOTED_LINES.findall(own), quoted]),
            )
        self._texts = [(_Text(own), 1.0, ""), (_Text(quoted), _QUOTED, "")]
        self._texts += [(_Text(one.text), _FILE, one.filename) for one in mail.files or ()]

    def score(self) -> float:
        envelope = self._mail.envelope
        people = (f"{one.name} {one.address}" for one in (*envelope.to, *envelope.cc)[:20])
        heading = f"{envelope.subject} {envelope.sender.name} {envelope.sender.address}"
        names = " ".join(part.filename for part in self._mail.body.root.children)
        fields = [(_Text(heading), _HEADING), (_Text(" ".join(people)), _RECIPIENTS)]
        fields += [(_Text(names), 1), *((text, weight) for text, weight, _ in self._texts)]
        fields = [(text, weight) for text, weight in fields if text.text]
        counts = [
            sum(weight * text.count(needles) for text, weight in fields)
            for needles, _ in self._matcher.terms
        ]
        # Quoted text makes a reply longer and counts for less, so the original comes first.
        return self._matcher.bm25(counts, sum(len(text.text) for text, _, _ in self._texts))

    def match(self) -> Match:
        windows = [
            (self._best_window(text), weight, text, name) for text, weight, name in self._texts
        ]
        (worth, start, end), _, text, _ = max(windows, key=lambda one: one[0][0] * one[1])
        in_files = [(window[0], name) for window, _, _, name in windows if name and window[0]]
        filename = max(in_files, key=lambda one: one[0])[1] if in_files else None
        return Match(
            _around(text.text, start, end) if worth else self._mail.envelope.snippet, filename
        )

    def _best_window(self, text: _Text) -> tuple[float, int, int]:
        """The worth of the terms in it, and where the first and the last of them stand."""
        terms = self._matcher.terms
        places = sorted(
            (at, n) for n, (needles, _) in enumerate(terms) for at in text.places(needles)
        )
        best = (0.0, 0, 0)
        for first, (start, _) in enumerate(places):
            inside = places[first : bisect_right(places, (start + PASSAGE_CHARS * 2 // 3, 0))]
            worth = sum(terms[n][1] for n in {n for _, n in inside})
            if worth > best[0]:
                best = (worth, start, inside[-1][0])
        return best


def _needles(term: Term) -> list[bytes]:
    # Folding puts a space on each side of a character of a script that has no word breaks.
    spaced = (
        form if form.isascii() or _is_spaced(form) else form.replace(" ", "  ")
        for form in term.forms
    )
    return [f" {form} ".encode() for form in spaced]


def _is_spaced(phrase: str) -> bool:
    return any(len(word) > 1 for word in phrase.split())


def _around(text: str, first: int, last: int) -> str:
    start = max(first - max(PASSAGE_CHARS - (last - first), 0) // 3, 0)
    end = start + PASSAGE_CHARS
    words = text[start:end].replace("\n>", "\n").split()
    if start and len(words) > 2 and not text[start - 1].isspace():
        del words[0]
    if end < len(text) and len(words) > 2 and not text[end].isspace():
        del words[-1]
    return f"{'…' * bool(text[:start].strip())}{' '.join(words)}{'…' * bool(text[end:].strip())}"
