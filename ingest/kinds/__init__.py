"""What one message shows of its author (a person, a newsletter or a robot) and what it wants."""

from ingest.kinds.evidence import Evidence
from ingest.kinds.groups import author_header
from ingest.kinds.nature import nature_of
from ingest.kinds.phrases import Tokens
from ingest.kinds.requests import requests_of
from ingest.kinds.sentences import READ_CHARS
from ingest.kinds.traits import traits_of
from ingest.kinds.unsubscribe import Offer, unsubscribe_offer

__all__ = [
    "READ_CHARS",
    "Evidence",
    "Offer",
    "Tokens",
    "author_header",
    "nature_of",
    "requests_of",
    "traits_of",
    "unsubscribe_offer",
]
