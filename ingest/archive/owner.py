"""Infers whose mailbox an archive is."""

import re
from collections import Counter

from msgspec import Struct

from ingest.archive.headers import ScannedHeaders, addresses

_MAX_TRACKED = 20_000
_POSTING_ADDRESS = re.compile(r"mailto:([^>?\s]+)", re.I)


class OwnerHint(Struct, gc=False):
    """What one message says of whose mailbox it is in."""

    delivered_to: str | None
    addressed: set[str] | None
    """None for a list's post, whose sender and recipients say nothing."""


def hint_of(fields: dict[str, str], headers: ScannedHeaders) -> OwnerHint:
    lists = _list_addresses(fields)
    delivered = next(iter(addresses(fields.get("delivered-to", ""))), None)
    is_post = "list-post" in fields or "x-mailing-list" in fields
    return OwnerHint(
        None if delivered in lists else delivered,
        None if is_post else set(headers.recipients).difference(lists),
    )


class OwnerDetector:
    """Counts who receives and who writes, to find the address that the mailbox belongs to."""

    def __init__(self) -> None:
        self._messages = 0
        self._delivered: Counter[str] = Counter()
        self._addressed: Counter[str] = Counter()
        self._tagged: Counter[str] = Counter()
        self._wrote: Counter[str] = Counter()

    def add(self, hint: OwnerHint, headers: ScannedHeaders) -> None:
        self._messages += 1
        if hint.delivered_to:
            self._delivered[hint.delivered_to] += 1
        if hint.addressed is not None:
            self._wrote[headers.sender] += 1
            for address in hint.addressed:
                self._addressed[address] += 1
                self._tagged[address] += headers.is_tagged
        if self._messages % 1000 == 0:
            self._forget_the_rare()

    def owner(self, sent: Counter[str], sent_by_gmail: Counter[str]) -> list[str]:
        """`sent` counts the senders in sent folders, `sent_by_gmail` those under Gmail's label."""
        # Rare addresses are ignored: a sent folder may hold an assistant's mail, and a list's
        # archive may hold mail that was delivered to strangers.
        scores = sent_by_gmail + Counter(_frequent(sent, sent.total() / 10))
        if scores or self._delivered.total() >= self._messages / 4:
            scores.update(_frequent(self._delivered, self._delivered.total() / 10))
        del scores[""]
        if scores:
            return sorted(scores, key=lambda address: (-scores[address], address))
        return self._most_addressed()

    def _most_addressed(self) -> list[str]:
        ranked = sorted(
            (count + self._wrote[address], count, address)
            for address, count in self._addressed.items()
            # An address that never writes and gets only tagged subjects is a mailing list.
            if self._wrote[address] or count < 5 or self._tagged[address] < count * 0.8
        )
        if not ranked or ranked[-1][0] < self._messages / 3:
            return []
        tied = len(ranked) > 1 and ranked[-2][:2] == ranked[-1][:2]
        return [] if tied else [ranked[-1][2]]

    def _forget_the_rare(self) -> None:
        for counts in (self._delivered, self._addressed, self._tagged, self._wrote):
            if len(counts) > _MAX_TRACKED:
                for address, _ in counts.most_common()[_MAX_TRACKED // 2 :]:
                    del counts[address]


def _frequent(counts: Counter[str], least: float) -> dict[str, int]:
    return {address: count for address, count in counts.items() if count >= least}


def _list_addresses(fields: dict[str, str]) -> list[str]:
    lists = _POSTING_ADDRESS.findall(fields.get("list-post", "").lower())
    if "list-id" in fields:
        lists.append(fields["list-id"].lower().rpartition("<")[2].strip("> ").replace(".", "@", 1))
    return lists
