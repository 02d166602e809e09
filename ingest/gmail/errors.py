"""Old names of the provider errors, until their last user has moved to `ingest.provider`."""

from ingest.provider import (
    DownloadsSpent,
    Gone,
    GrantRevoked,
    OverBudget,
    Rejected,
    RetryLater,
    Unparsable,
)
from ingest.provider import ProviderError as GmailError

__all__ = [
    "DownloadsSpent",
    "GmailError",
    "Gone",
    "GrantRevoked",
    "OverBudget",
    "Rejected",
    "RetryLater",
    "Unparsable",
]
