"""Which of the user's addresses a draft is from, and what comes with that address."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from index.errors import Invalid
from index.records import Address, Alias, Body
from index.triage.profile import mailbox_of
from ingest.compose.addresses import deliverable, people_in, recipients
from ingest.compose.letter import Letter
from ingest.mime.envelope import DELIVERED_TO


def default_alias(mine: Sequence[Alias]) -> Alias:
    return next((alias for alias in mine if alias.is_default), mine[0])


def alias_of(sender: Address | None, mine: Sequence[Alias]) -> Alias | None:
    address = sender.address.lower() if sender else ""
    return next((alias for alias in mine if alias.address == address), None)


def typed_sender(typed: str) -> Address:
    if len(people := recipients(typed, "from")) != 1:
        raise Invalid("`from` takes one address.")
    return people[0]


def alias_named(typed: str, mine: Sequence[Alias]) -> Alias:
    """A name in `typed` is ignored: the alias has its own."""
    if alias := alias_of(sender := typed_sender(typed), mine):
        return alias
    choices = ", ".join(alias.address for alias in mine)
    raise Invalid(f"This inbox cannot send from {sender.address}. Choose from: {choices}.")


def alias_in_thread(received: Body | None, thread: Sequence[Body], mine: Sequence[Alias]) -> Alias:
    """The address of mine that was written to, else the one I last used here, else the default."""
    exact = {alias.address: alias for alias in mine}
    loose = {mailbox(alias.address): alias for alias in reversed(mine)}

    def among(bodies: Iterable[Body], *names: str) -> list[Alias]:
        people = (p for body in bodies for name in names for p in people_in(body.headers, name))
        found = (exact.get(p.address.lower()) or loose.get(mailbox(p.address)) for p in people)
        return [alias for alias in found if alias]

    incoming = [received] if received else []
    choices = (
        among(incoming, "to", "cc", "bcc")
        # All mail is delivered to the primary address in the end, so that says nothing.
        or [alias for alias in among(incoming, *DELIVERED_TO) if alias != mine[0]]
        or among(reversed(thread), "from")
    )
    return choices[0] if choices else default_alias(mine)


def with_sender(letter: Letter, sender: Address, reply_to: str) -> Letter:
    others = [(name, value) for name, value in letter.headers if name.lower() != "reply-to"]
    headers = [*others, ("Reply-To", reply_to)] if reply_to else others
    return replace(letter, sender=sender if sender.address else None, headers=headers)


def mailbox(address: str) -> str:
    """The same for all spellings of an address."""
    return mailbox_of(deliverable(address) or address)
