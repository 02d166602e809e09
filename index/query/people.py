"""Finding people by name, and the mail that has passed between them and the owner."""

import re
from collections.abc import Iterable, Sequence

from index.labels import SENT
from index.query.lists import Lists
from index.records import Address, Card, Flag
from index.search.folding import split
from index.search.languages import GREETINGS
from index.search.words import mailbox_word
from index.store.reader import Reader
from index.store.senders import Tally

_SAMPLED = 200


class People:
    """Queries about correspondents. Names are looked up in the word index."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def mentioning(self, words: Sequence[str], owner: Iterable[str]) -> list[Card]:
        """The latest mail from someone of this name, to them, and opening with it as a greeting."""
        mine = f"sender : ({_any_of(owner)})"
        name = " AND ".join(f'"{word}"' for word in words)
        openings = " OR ".join(f'^"{word} {words[0]}"' for word in ("", *GREETINGS))
        asked = [
            f"sender : ({name})",
            f"{mine} AND recipient : ({name})",
            f"{mine} AND body : ({openings})",
        ]
        with self._reader.open() as files:
            keys = {key for one in asked for key in self._newest(one, _SAMPLED)}
            return sorted(files.bodies.cards(keys).values(), reverse=True)

    def beginning(self, words: Sequence[str], owner: Sequence[str], count: int) -> dict[str, str]:
        """Correspondents in whose name or address each of these begins a word: names by address."""
        # The table of senders knows addresses only, and names are in the word index.
        pattern = "(^|[^a-z0-9])" + "[^a-z0-9]+".join(map(re.escape, words))
        sql = """SELECT address FROM senders WHERE regexp_matches(address, ?)
                 ORDER BY written DESC, received DESC LIMIT ?"""
        known = [address for (address,) in self._reader.rows(sql, [pattern, 3 * count])]
        keys = {key for address in known for key in self.latest([address], owner, 3)}
        # A shorter prefix would merge the lists of too many words.
        if sought := " AND ".join(f'"{word}"*' for word in words if len(word.encode()) > 2):
            keys.update(self._newest(f"sender : ({sought})", _SAMPLED))
            to_them = f"sender : ({_any_of(owner)}) AND recipient : ({sought})"
            keys.update(self._newest(to_them, _SAMPLED))
        with self._reader.open() as files:
            cards = sorted(files.bodies.cards(keys).values())
        names = dict.fromkeys(known, "")
        for card in cards:
            for one in (
                card.to if card.sender in owner else [Address(card.sender_name, card.sender)]
            ):
                has = split(f"{one.name} {one.address}")
                if all(any(each.startswith(word) for each in has) for word in words):
                    name = "" if "@" in one.name else one.name
                    names[one.address] = name or names.get(one.address, "")
        return {address: name for address, name in names.items() if address not in owner}

    def own_name(self, address: str) -> str:
        """The name on the latest mail that the owner really sent from this address, if any."""
        keys = self._newest(f"sender : ({_any_of([address])})", _SAMPLED)
        with self._reader.open() as files:
            cards = files.bodies.cards(keys).values()
        named = {c.key: c.sender_name for c in cards if c.sender_name and "@" not in c.sender_name}
        labels = Lists(self._reader).labels_of(named)
        sent = [key for key in labels if SENT in labels[key]]
        return named[max(sent)] if sent else ""

    def tallies(self, addresses: Iterable[str]) -> dict[str, Tally]:
        rows = self._reader.rows("SELECT * FROM senders WHERE address IN ?", [list(addresses)])
        return {row[0]: Tally(*row[1:]) for row in rows}

    def latest(self, addresses: Iterable[str], owner: Iterable[str], count: int) -> list[int]:
        """The keys of the newest mail from them, or from the owner to them."""
        them = _any_of(addresses)
        to_them = f"sender : ({_any_of(owner)}) AND {{recipient cc bcc}} : ({them})"
        return self._newest(f"sender : ({them}) OR ({to_them})", count)

    def open_with(self, addresses: Iterable[str], since: int) -> list[tuple[int, list[str]]]:
        """The brief's mail from or to them: each key, with those whom it is between.

        Only an ask of the owner stays open when it is older than the key `since`.
        """
        lately = f"key >= {since} AND flags & {Flag.EXPECTED | Flag.PROMISED} > 0"
        people = f"if(flags & {Flag.MINE} > 0, to_addresses, [sender])"
        is_open = f"(flags & {Flag.ASKED} > 0 AND sender IN $1) OR ({lately})"
        sql = f"SELECT key, {people} FROM messages WHERE {is_open} ORDER BY key DESC LIMIT 2000"
        return self._reader.rows(sql, [list(addresses)])

    def _newest(self, expression: str, count: int) -> list[int]:
        with self._reader.open() as files:
            sql = "SELECT rowid FROM words(?) ORDER BY rowid DESC LIMIT ?"
            return [key for (key,) in files.bodies.query(sql, [expression, count])]


def _any_of(addresses: Iterable[str]) -> str:
    return " OR ".join(f'"{mailbox_word(address)}"' for address in addresses) or '""'
