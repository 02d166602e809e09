"""Fetched bytes to mail that is ready to store. A child process can run this: it imports little."""

from collections.abc import Callable

from msgspec import Struct

from index.labels import DRAFT, Labels
from index.packing import PackedMail, packed
from index.records import NewMail, Trait
from ingest.mime import describe, read_body


class RawMail(Struct):
    id: str
    thread_id: str
    received_ms: int
    labels: Labels
    version: int
    raw: bytes


Parse = Callable[[list[RawMail]], list[PackedMail | str]]
"""Runs `prepare`. In the place of a message that our parser fails on, it gives the reason."""


def prepare(mails: list[RawMail]) -> list[PackedMail]:
    # Step by step over the whole batch, which keeps each step's code in the processor's cache.
    bodies = [read_body(mail.raw) for mail in mails]
    described, prepared = [describe(body) for body in bodies], []
    for mail, parsed in zip(mails, described, strict=True):
        # A draft is shown with its files, whose ids come from their bytes.
        is_kept = DRAFT in mail.labels or Trait.HAS_DOCUMENTS in parsed.envelope.traits
        facts = (mail.id, mail.thread_id, mail.received_ms, mail.labels, parsed, mail.version)
        prepared.append(packed(NewMail(*facts, original=mail.raw if is_kept else None)))
    return prepared
