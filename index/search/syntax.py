"""Reads Gmail's search syntax.

From tightest to loosest: `-`, AROUND, OR, then AND or a space. So `a b OR c` is `a (b OR c)`.
"""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from index.errors import Invalid
from index.search.folding import fold, split
from index.search.operators import (
    OPERATORS,
    TEXT_OPERATORS,
    Asker,
    BadValue,
    meaning,
    unknown_operator,
)
from index.search.query import AllOf, AnyOf, Around, Node, Not, Query, Unanswerable, Words, joined

MAX_LENGTH = 8192
MAX_TERMS = 200
MAX_WORDS = 1000
MAX_DEPTH = 12
"""FTS5's own parser has room for little more."""

_CURLY_QUOTES = re.compile("[“”„‟＂]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u200b]")

_WORD_ENDS = r'(?![^\s(){}"|])'
_SPACE = re.compile(r"\s*")
_BARE = re.compile(r'[^\s(){}"|]+')
_OR = re.compile(rf"OR{_WORD_ENDS}|\|\|?")
_AND = re.compile(rf"AND{_WORD_ENDS}")
_AROUND = re.compile(rf"AROUND(?:\s+([0-9]{{1,9}}){_WORD_ENDS}|\(([0-9]{{1,9}})\))")
_MINUS = re.compile(r"-+(?=[^\s)}|])")
_OPENING = re.compile(r'-*[({]|[-+]*"')
_OPERATOR = re.compile(r"([^\W\d_][\w-]+)([:：])")
_VALUE_STARTS = re.compile(r"(?!//)[^\s)}|:]")
_CLOSERS = {"(": ")", "{": "}"}
# Schemes of URLs without slashes, and what mail programs put before a subject.
_NOT_OPERATORS = set(
    """mailto tel sms sip xmpp geo magnet urn cid doi isbn arxiv localhost
    re fw fwd aw wg sv vs tr rv res enc antw odp""".split()
)


def parse(text: str, *, zone: ZoneInfo, now: float, me: Sequence[str] = ()) -> Query:
    """Dates are days in `zone`, ages count back from `now`, and `me` is the owner's addresses."""
    if len(text) > MAX_LENGTH:
        raise Invalid(f"A query can have {MAX_LENGTH:,} characters; this one has {len(text):,}.")
    return Query(_Parser(text, Asker(zone, now, tuple(sorted(me)))).query())


class _Parser:
    """Each method takes the operator that the enclosing group has, as in `from:(a OR b)`."""

    def __init__(self, text: str, asker: Asker) -> None:
        # One character for one, so that places hold in both.
        self._typed = _UNPRINTABLE.sub(" ", text)
        self._text = _CURLY_QUOTES.sub('"', self._typed)
        self._asker = asker
        self._at = 0
        self._depth = 0
        self._terms = 0
        self._words = 0

    def query(self) -> Node:
        parts = self._sequence("")
        if self._next():
            raise self._malformed("This bracket closes nothing", self._at)
        return joined(AllOf, parts)

    def _sequence(self, operator: str, *, in_braces: bool = False) -> list[Node]:
        parts: list[Node] = []
        punctuation = None
        while self._next() not in ("", ")", "}"):
            if self._is_punctuation(operator):
                punctuation = self._take(_BARE)
                continue
            if parts and (keyword := self._take(_AND)):
                if in_braces:
                    raise self._malformed("Inside { }, put AND in round brackets", keyword.start())
                self._expect_term(keyword)
            parts.append(self._alternatives(operator))
        # The dash of a pasted subject is passed over. With no word beside it, it was the search.
        if punctuation and not any(isinstance(part, Words | AnyOf | Around) for part in parts):
            self._term(operator, punctuation[0], False, punctuation.start())
        return parts

    def _is_punctuation(self, operator: str) -> bool:
        if operator not in TEXT_OPERATORS or _OPENING.match(self._text, self._at):
            return False
        bare = _BARE.match(self._text, self._at)
        return bare is not None and not split(bare[0])

    def _alternatives(self, operator: str) -> Node:
        parts = [self._neighbours(operator)]
        while keyword := self._take(_OR):
            self._expect_term(keyword)
            parts.append(self._neighbours(operator))
        return joined(AnyOf, parts)

    def _neighbours(self, operator: str) -> Node:
        first = self._signed(operator)
        pairs: list[Node] = []
        while keyword := self._take(_AROUND):
            self._expect_term(keyword)
            second = self._signed(first.operator if isinstance(first, Words) else operator)
            if not (
                isinstance(first, Words)
                and isinstance(second, Words)
                and first.operator == second.operator
            ):
                raise self._malformed("AROUND needs a word or phrase on each side", keyword.start())
            pairs.append(Around(first, second, int(keyword[1] or keyword[2])))
            first = second
        return joined(AllOf, pairs) if pairs else first

    def _signed(self, operator: str) -> Node:
        if keyword := self._take(_OR) or self._take(_AND) or self._take(_AROUND):
            raise self._malformed(f"{keyword[0]} needs a term before it", keyword.start())
        minus = self._take(_MINUS)
        node = self._operand(operator)
        if minus and len(minus[0]) % 2:
            return node.part if isinstance(node, Not) else Not(node)
        return node

    def _operand(self, operator: str) -> Node:
        start = self._at
        named = self._operator()
        if named is None:
            return self._value(operator, start)
        if self._next() in ("", ")", "}", "|"):
            raise self._malformed(f"{named}: needs a value", start)
        node = self._value(named, start, is_named=True)
        return self._unanswerable("", start) if named == "header" else node

    def _operator(self) -> str | None:
        found = _OPERATOR.match(self._text, self._at)
        if not found:
            return None
        name = fold(found[1]).lower()
        if not name or name not in OPERATORS:
            is_prose = name in _NOT_OPERATORS or not name or " " in name or found[2] != ":"
            if is_prose or not _VALUE_STARTS.match(self._text, found.end()):
                return None
            raise self._malformed(unknown_operator(name), self._at)
        self._at = found.end()
        return name

    def _value(self, operator: str, start: int, *, is_named: bool = False) -> Node:
        if self._next() in _CLOSERS:
            return self._group(operator)
        text = self._text
        exact = operator in TEXT_OPERATORS and text.startswith("+", self._at)
        opening = self._at + text.startswith('+"', self._at)
        if quoted := text[opening] == '"':
            closing = text.find('"', opening + 1)
            if closing < 0:
                raise self._malformed("This quote is never closed", opening)
            value, self._at = text[opening + 1 : closing], closing + 1
        else:
            bare = self._take(_BARE)
            assert bare  # Every caller has seen that a value follows.
            value = bare[0].removeprefix("+") if exact else bare[0]
        node = self._term(operator, value, quoted or exact, start)
        return node or self._unanswerable("" if is_named else operator, start)

    def _group(self, operator: str) -> Node:
        start, opener = self._at, self._text[self._at]
        self._at += 1
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._malformed(f"Brackets can be nested {MAX_DEPTH} deep", start)
        parts = self._sequence(operator, in_braces=opener == "{")
        if self._next() != _CLOSERS[opener]:
            raise self._malformed(f"This bracket has no closing {_CLOSERS[opener]}", start)
        if not parts:
            raise self._malformed("These brackets are empty", start)
        self._at += 1
        self._depth -= 1
        return joined(AnyOf if opener == "{" else AllOf, parts)

    def _term(self, operator: str, value: str, quoted: bool, start: int) -> Node | None:
        self._terms += 1
        self._words += len(split(value))
        if self._terms > MAX_TERMS:
            raise self._malformed(f"A query can have {MAX_TERMS} terms", start)
        if self._words > MAX_WORDS:
            raise self._malformed(f"A query can have {MAX_WORDS:,} words", start)
        try:
            return meaning(operator, value, quoted, self._asker)
        except BadValue as bad:
            raise self._malformed(str(bad), start) from None

    def _unanswerable(self, operator: str, start: int) -> Unanswerable:
        prefix = f"{operator}:" if operator else ""
        span = slice(start, self._at)
        return Unanswerable(prefix + self._typed[span], prefix + self._text[span])

    def _next(self) -> str:
        """Pass over spaces, and tell the character after them."""
        if space := _SPACE.match(self._text, self._at):
            self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        before = self._at
        self._next()
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else before
        return found

    def _expect_term(self, keyword: re.Match[str]) -> None:
        if self._next() in ("", ")", "}"):
            raise self._malformed(f"{keyword[0]} needs a term after it", keyword.start())

    def _malformed(self, problem: str, at: int) -> Invalid:
        rest = self._typed[at:]
        shown = rest if len(rest) <= 30 else f"{rest[:30]}…"
        return Invalid(f"{problem}, at character {at + 1} of the query: {shown}")
