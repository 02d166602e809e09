"""Who writes to an inbox, and how much of it is read."""

from typing import NamedTuple

from index.labels import SPAM, TRASH, UNREAD, pack
from index.mail_index import MailIndex
from index.records import Kind, Trait
from index.store.files import Files
from index.store.messages import KIND_FLAGS, Flag


class Correspondent(NamedTuple):
    address: str
    messages: int
    unread: int
    in_inbox: int
    last_key: int
    last_marks: int
    offer_key: int | None
    """Their latest message that offers a way to unsubscribe."""


def correspondents(index: MailIndex, kind: Kind | None) -> list[Correspondent]:
    """Over all received mail outside spam and trash, or only that of one kind."""
    mask = Flag.MINE | (Flag.NEWSLETTER | Flag.AUTOMATED if kind else 0)

    def ask(files: Files) -> list[Correspondent]:
        rows = files.tables.query(
            """
            SELECT sender, count(*), count_if(contains(labels, $unread)),
                count_if(marks & $in_inbox > 0), max(key), arg_max(marks, key),
                max(key) FILTER (traits & $offers > 0)
            FROM messages
            WHERE marks & $mask = $marks AND sender != ''
                AND NOT contains(labels, $spam) AND NOT contains(labels, $trash)
            GROUP BY sender
            """,
            {
                "unread": pack([UNREAD]),
                "spam": pack([SPAM]),
                "trash": pack([TRASH]),
                "in_inbox": Flag.IN_INBOX,
                "offers": int(Trait.CAN_UNSUBSCRIBE),
                "mask": mask,
                "marks": KIND_FLAGS[kind or "person"],
            },
        )
        return list(map(Correspondent._make, rows))

    return index.remembered(("correspondents", kind), ask)
