"""Making labels."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

from index.errors import Invalid
from index.labels import SYSTEM
from index.records import Label
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.inboxes.provider_errors import calling_provider

MAX_NAME_LENGTH = 225
"""Gmail's limit."""


@dataclass(frozen=True)
class LabelMaker:
    """Makes a label at the provider at once, since a change needs its id."""

    mailboxes: Mailboxes

    def create(self, user_id: str, inbox: str | None, typed: str) -> Label:
        parts = [" ".join(part.split()) for part in typed.split("/")]
        name = "/".join(parts)
        if not all(parts) or len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise Invalid(
                f"A label's name is 1 to {MAX_NAME_LENGTH} printable characters, with a name on "
                "each side of every /."
            )
        if name.upper() in SYSTEM:
            raise Invalid(f"{name.upper()} is a built-in label. Choose another name.")
        mailbox = self.mailboxes.one(user_id, inbox)
        with calling_provider(mailbox):
            return ensure_label(mailbox, name)


def ensure_label(mailbox: Mailbox, name: str) -> Label:
    """With the labels that it is nested under, or mail programs would show its whole path."""
    *parents, _ = accumulate(name.split("/"), lambda parent, part: f"{parent}/{part}")
    for path in parents:
        if not mailbox.index.labels.find(path):
            with suppress(Invalid):  # A folder such as Archive can be a parent, but is no label.
                mailbox.provider.create_label(path)
    return mailbox.provider.create_label(name)
