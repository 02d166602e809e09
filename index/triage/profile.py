"""A user's triage preferences, and what an inbox's verdicts depend on besides its mail."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

from index.records import Kind

RULES = 4
"""Raise this when the rules change. Every inbox is then classified again as it opens."""


class Profile(Struct, frozen=True):
    vips: tuple[str, ...] = ()
    """Addresses and `@domains`, in lower case."""
    sender_kinds: dict[str, Kind] = {}
    attention_days: int = 7
    waiting_days: int = 3
    time_zone: str | None = None


Bucket = Literal["needs_reply", "waiting_on", "fyi", "noise"]


class Correction(Struct, frozen=True, array_like=True):
    """A saved verdict on a thread. It holds until a message comes with a key above `seen_key`."""

    bucket: Bucket
    seen_key: int


class TriageSettings(Struct, frozen=True):
    """Stored with the index, so that a difference shows which verdicts are out of date."""

    addresses: frozenset[str] = frozenset()
    """The owner's, each as `mailbox_of` gives it."""
    vips: frozenset[str] = frozenset()
    sender_kinds: dict[str, Kind] = {}
    label_names: dict[str, str] = {}
    """By label id, in lower case: only the labels whose names mean something to the ranking."""
    corrections: dict[int, Correction] = {}
    """By thread key."""
    rules: int = RULES


@lru_cache(maxsize=16384)
def mailbox_of(address: str) -> str:
    """The mailbox that an address delivers to: no `+tag`, and at Gmail no dots."""
    local, _, domain = address.lower().rpartition("@")
    local = local.partition("+")[0]
    if domain in ("gmail.com", "googlemail.com"):
        return f"{local.replace('.', '')}@gmail.com"
    return f"{local}@{domain}"


@lru_cache(maxsize=16384)
def patterns_of(address: str) -> tuple[str, ...]:
    """The profile entries that would name this sender, the most exact first."""
    labels = address.rpartition("@")[2].split(".")[-8:]
    return address, *("@" + ".".join(labels[start:]) for start in range(len(labels)))
