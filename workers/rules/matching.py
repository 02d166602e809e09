"""Which of some new messages a rule's search matches."""

from collections.abc import Sequence

from index.mail_index import MailIndex
from index.records import NewMail
from index.search.folding import split
from index.search.query import AllOf, AnyOf, Judged, Node, Query, Words, joined
from index.search.words import words_of


class NewMessages:
    """Most rules name a sender or a word. A message without it is ruled out with no query."""

    def __init__(self, index: MailIndex, mails: Sequence[NewMail]) -> None:
        self._index = index
        cards = index.cards(mail.id for mail in mails)
        self._ids = {card.key: id for id, card in cards.items()}
        self._words = {
            cards[mail.id].key: set(split(" ".join(words_of(mail.parsed))))
            for mail in mails
            if mail.id in cards
        }

    def matching(self, rule: "Compiled") -> list[str]:
        keys = [
            key for key, words in self._words.items() if not any(map(words.isdisjoint, rule.needed))
        ]
        if not keys:
            return []
        among = Query(joined(AllOf, [rule.query.tree, Judged("", keys=tuple(keys))]))
        return [self._ids[key] for key in sorted(self._index.search.keys(among))]


class Compiled:
    """A rule's query, with the words that any match must have."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.needed = _needed(query.tree)


def _needed(node: Node) -> list[frozenset[str]]:
    """A match has one word of each set."""
    if isinstance(node, Words):
        return [frozenset([word]) for word in split(node.text)]
    if isinstance(node, AllOf):
        return [choice for part in node.parts for choice in _needed(part)]
    if isinstance(node, AnyOf) and all(each := [_needed(part) for part in node.parts]):
        return [frozenset().union(*(choices[0] for choices in each))]
    return []
