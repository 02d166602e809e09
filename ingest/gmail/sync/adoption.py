"""Telling whether an import came from a Gmail account."""

from index.mail_index import MailIndex
from ingest.gmail.client import Gmail
from ingest.provider import Gone, ProviderError, Rejected

SAMPLES = (2, 6, 12)
"""Ids to check in each round. Later rounds are for a user who has since deleted much."""


def ids_match(index: MailIndex, gmail: Gmail) -> bool:
    """Gmail's ids are 64 bits, so one message with the same id and thread there is proof."""
    ids = index.mirror.sample_ids(sum(SAMPLES))
    for size in SAMPLES:
        cards, ids = index.cards(ids[:size]), ids[size:]
        for id, answer in gmail.fetch_labels(cards, urgent=True).items() if cards else ():
            if not isinstance(answer, ProviderError):
                if answer.thread_id == cards[id].thread_id:
                    return True
            elif not isinstance(answer, Gone | Rejected):
                raise answer
    return False
