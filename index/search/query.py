"""A query as a tree, and what can be told from the tree alone."""

import math
import re
from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct

from index.labels import DISCARDED, INBOX, LabelList
from index.records import Flag
from index.search.folding import fold_name


class Words(Struct, frozen=True):
    """Words that stand together, in the field that `operator` names or, with none, in any."""

    operator: str
    text: str
    quoted: bool = False


class Around(Struct, frozen=True):
    first: Words
    second: Words
    distance: int


class Me(Struct, frozen=True):
    operator: str
    addresses: tuple[str, ...]


class MessageId(Struct, frozen=True):
    id: str


class SystemLabel(Struct, frozen=True):
    id: str
    spelling: str


class UserLabel(Struct, frozen=True):
    name: str

    def ids(self, known: LabelList) -> list[str]:
        """The labels that this name stands for. An import's label and Gmail's can share one."""
        wanted = fold_name(self.name)
        return [id for id, name in known.user_labels() if fold_name(name) == wanted]


class State(Struct, frozen=True):
    """A test with a fixed spelling that is more than one label, such as `in:archive`."""

    spelling: str


class Date(Struct, frozen=True):
    after: bool
    """At or after the moment; otherwise before it."""
    seconds: int


class Size(Struct, frozen=True):
    larger: bool
    bytes: int


class Judged(Struct, frozen=True):
    """A test of what Mailpane has concluded about a message, which no provider knows."""

    spelling: str
    flags: int = 0
    """It has one of these."""
    without: int = 0
    traits: int = 0
    keys: tuple[int, ...] | None = None


class Unanswerable(Struct, frozen=True):
    typed: str
    spelling: str
    also: tuple[int, ...] = ()
    """The keys of messages that match besides those that the provider names."""


class Not(Struct, frozen=True):
    part: "Node"


class AllOf(Struct, frozen=True):
    parts: tuple["Node", ...]


class AnyOf(Struct, frozen=True):
    parts: tuple["Node", ...]


Term: TypeAlias = (
    Words
    | Around
    | Me
    | MessageId
    | SystemLabel
    | UserLabel
    | State
    | Date
    | Size
    | Judged
    | Unanswerable
)
Node: TypeAlias = Term | Not | AllOf | AnyOf

IN_INBOX = SystemLabel(INBOX, "in:inbox")
ANYWHERE = State("in:anywhere")
ARCHIVED = State("in:archive")
PRIMARY = State("category:primary")
HAS_ATTACHMENT = State("has:attachment")
HAS_USER_LABELS = State("has:userlabels")
NO_USER_LABELS = State("has:nouserlabels")

OWED = Judged("is:owed", Flag.ASKED)
SNOOZED = Judged("in:snoozed", keys=())
SCHEDULED = Judged("in:scheduled", keys=())
"""These two stand in for what only the outbox knows. See `Query.replacing`."""

EVERYTHING = AllOf(())

_BARE = re.compile(r"(?!(?:OR|AND|AROUND)$)[\w@][\w@.+=-]*")


class Query(Struct, frozen=True):
    tree: Node

    @property
    def unanswerable(self) -> tuple[str, ...]:
        """The operators that only Gmail can answer, as they were typed."""
        typed = (term.typed for term, _ in _terms(self.tree) if isinstance(term, Unanswerable))
        return tuple(dict.fromkeys(typed))

    @property
    def terms(self) -> list[Term]:
        return [term for term, _ in _terms(self.tree)]

    @property
    def judged(self) -> tuple[str, ...]:
        """The operators that only Mailpane can answer."""
        return tuple(dict.fromkeys(one.spelling for one in self.terms if isinstance(one, Judged)))

    def replacing(self, term: Term, node: Node) -> "Query":
        return Query(_replaced(self.tree, term, node))

    def split(self) -> tuple["Query", "Query"]:
        """What a provider can be asked, and what its answers must then match in the index."""
        parts = self.tree.parts if isinstance(self.tree, AllOf) else [self.tree]
        ours = [part for part in parts if Query(part).judged]
        theirs = [part for part in parts if part not in ours]
        ours += [
            Not(Judged(term.spelling, keys=term.also))
            for term, wanted in _terms(self.tree)
            if isinstance(term, Unanswerable) and term.also and not wanted
        ]
        return Query(joined(AllOf, theirs)), Query(joined(AllOf, [ANYWHERE, *ours]))

    def unknown_labels(self, known: LabelList) -> dict[str, bool]:
        """Each `label:` name that is not among `known`, and whether it is ever negated.

        A negated one matches all mail, so a typing mistake widens the query.
        """
        unknown: dict[str, bool] = {}
        for term, wanted in _terms(self.tree):
            if isinstance(term, UserLabel) and not term.ids(known):
                unknown[term.name] = unknown.get(term.name, False) or not wanted
        return unknown

    @property
    def includes_spam_trash(self) -> bool:
        return any(
            term == ANYWHERE or (isinstance(term, SystemLabel) and term.id in DISCARDED)
            for term, wanted in _terms(self.tree)
            if wanted
        )

    @property
    def only_inbox(self) -> bool:
        """Only mail in the inbox can match."""
        return _needs_inbox(self.tree, True)

    @property
    def period(self) -> tuple[float, float]:
        """All matches were received from the first time on, and before the second."""
        return _period(self.tree, True)

    @property
    def earliest(self) -> float | None:
        """No older mail can match."""
        return self.period[0] or None

    @property
    def words(self) -> list[Words]:
        """The words and phrases that a match has in its text or subject, or may have."""
        terms = (term for term, wanted in _terms(self.tree) if wanted)
        parts = (
            one for t in terms for one in ((t.first, t.second) if isinstance(t, Around) else [t])
        )
        return [one for one in parts if isinstance(one, Words) and one.operator in ("", "subject")]

    def without_plain_words(self) -> "Query":
        """What still filters when words need not all match: operators, phrases and exclusions."""
        parts = self.tree.parts if isinstance(self.tree, AllOf) else [self.tree]
        return Query(joined(AllOf, [part for part in parts if not _is_plain(part)]))

    def wants(self, term: Term) -> bool:
        return (term, True) in _terms(self.tree)

    def in_inbox(self) -> "Query":
        return Query(joined(AllOf, [self.tree, IN_INBOX]))

    def before(self, seconds: int) -> "Query":
        return Query(joined(AllOf, [self.tree, Date(False, seconds)]))

    def for_gmail(self) -> str:
        """The same query for Gmail, which would read a date as Pacific time."""
        parts = self.tree.parts if isinstance(self.tree, AllOf) else [self.tree]
        return " ".join(map(_spelled, parts))


def joined(kind: type[AllOf] | type[AnyOf], parts: list[Node]) -> Node:
    flat = [one for part in parts for one in (part.parts if isinstance(part, kind) else [part])]
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def _terms(node: Node, wanted: bool = True) -> Iterator[tuple[Term, bool]]:
    """Each term, and whether it stands under an even number of minus signs."""
    if isinstance(node, Not):
        yield from _terms(node.part, not wanted)
    elif isinstance(node, AllOf | AnyOf):
        for part in node.parts:
            yield from _terms(part, wanted)
    else:
        yield node, wanted


def _is_plain(node: Node) -> bool:
    if isinstance(node, AnyOf):
        return all(map(_is_plain, node.parts))
    return isinstance(node, Words) and not (node.operator or node.quoted)


def _replaced(node: Node, term: Term, new: Node) -> Node:
    if isinstance(node, Not):
        return Not(_replaced(node.part, term, new))
    if isinstance(node, AllOf | AnyOf):
        return type(node)(tuple(_replaced(part, term, new) for part in node.parts))
    return new if node == term else node


def _needs_inbox(node: Node, wanted: bool) -> bool:
    if isinstance(node, Not):
        return _needs_inbox(node.part, not wanted)
    if isinstance(node, AllOf | AnyOf):
        enough = any if isinstance(node, AllOf) == wanted else all
        return enough(_needs_inbox(part, wanted) for part in node.parts)
    return wanted and node in (IN_INBOX, OWED)


def _period(node: Node, wanted: bool) -> tuple[float, float]:
    if isinstance(node, Not):
        return _period(node.part, not wanted)
    if isinstance(node, AllOf | AnyOf) and node.parts:
        starts, ends = zip(*(_period(part, wanted) for part in node.parts), strict=True)
        if isinstance(node, AllOf) == wanted:
            return max(starts), min(ends)
        return min(starts), max(ends)
    if isinstance(node, Date):
        return (node.seconds, math.inf) if node.after == wanted else (0, node.seconds)
    return 0, math.inf


def _spelled(node: Node) -> str:
    match node:
        case AllOf(parts):
            return f"({' '.join(map(_spelled, parts))})"
        case AnyOf(parts):
            return f"({' OR '.join(map(_spelled, parts))})"
        case Not(part):
            return f"-{_spelled(part)}"
        case Words(operator, text, quoted):
            return _prefix(operator) + _value(text, quoted)
        case Around(first, second, distance):
            left, right = (_value(one.text, one.quoted) for one in (first, second))
            return f"{_prefix(first.operator)}({left} AROUND {distance} {right})"
        case Me(operator, addresses):
            # Gmail's API leaves aliases out of `me`.
            return f"{operator}:({' OR '.join(['me', *map(_value, addresses)])})"
        case MessageId(id):
            return f"rfc822msgid:{_value(id)}"
        case UserLabel(name):
            return f"label:{_value(re.sub(r'[ /]', '-', name))}"
        case Date(after, seconds):
            # With fewer digits, it would look like a year or a date.
            return f"{'after' if after else 'before'}:{seconds:09}"
        case Size(larger, size):
            return f"{'larger' if larger else 'smaller'}:{size}"
        case _:
            return node.spelling


def _prefix(operator: str) -> str:
    return f"{operator}:" if operator else ""


def _value(text: str, quoted: bool = False) -> str:
    return text if not quoted and _BARE.fullmatch(text) else f'"{text}"'
