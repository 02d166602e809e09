"""What one message shows of its author: a person, a newsletter or a robot."""

from ingest.kinds.evidence import Evidence
from ingest.kinds.groups import author_header
from ingest.kinds.nature import nature_of
from ingest.kinds.traits import traits_of
from ingest.kinds.unsubscribe import Offer, unsubscribe_offer

__all__ = ["Evidence", "Offer", "author_header", "nature_of", "traits_of", "unsubscribe_offer"]
