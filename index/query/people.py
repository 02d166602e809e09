"""Finding people by name, and the mail that has passed between them and the owner."""

from collections.abc import Iterable, Sequence

from index.records import Card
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

    def tallies(self, addresses: Iterable[str]) -> dict[str, Tally]:
        rows = self._reader.rows("SELECT * FROM senders WHERE address IN ?", [list(addresses)])
        return {row[0]: Tally(*row[1:]) for row in rows}

    def latest(self, addresses: Iterable[str], owner: Iterable[str], count: int) -> list[int]:
        """The keys of the newest mail from them, or from the owner to them."""
        them = _any_of(addresses)
        to_them = f"sender : ({_any_of(owner)}) AND {{recipient cc bcc}} : ({them})"
        return self._newest(f"sender : ({them}) OR ({to_them})", count)

    def _newest(self, expression: str, count: int) -> list[int]:
        with self._reader.open() as files:
            sql = "SELECT rowid FROM words(?) ORDER BY rowid DESC LIMIT ?"
            return [key for (key,) in files.bodies.query(sql, [expression, count])]


def _any_of(addresses: Iterable[str]) -> str:
    return " OR ".join(f'"{mailbox_word(address)}"' for address in addresses) or '""'
