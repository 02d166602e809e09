"""What Mailpane needs from a source of mail, whether that is Gmail, IMAP or an imported archive.

A provider serves one inbox and keeps that inbox's index in step with the server. No method sleeps
or retries: it makes its request once and raises a `ProviderError`, and the caller reschedules.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import NamedTuple, Protocol

from msgspec import Struct

from index.clock import MINUTE
from index.labels import Delta, Labels
from index.records import Alias, Label, Tier
from index.search.query import Query

SAVE_TIME_EVERY = 15 * MINUTE
"""A poll that finds nothing writes nothing, except this often to record that it ran."""


class ProviderError(Exception):
    """A call failed. The text holds no mail content, URL or secret, so it may be logged."""


class RetryLater(ProviderError):
    """A temporary failure."""

    def __init__(
        self,
        message: str,
        *,
        seconds: float | None = None,
        rate_limited: bool = False,
        maybe_done: bool = False,
    ) -> None:
        super().__init__(message)
        self.seconds = seconds
        """How long to wait, if that is known."""
        self.rate_limited = rate_limited
        self.maybe_done = maybe_done
        """The request may have taken effect. False if it never left, or was refused."""


class OverBudget(RetryLater):
    """Mailpane held the call back to stay inside a limit. Nothing was sent."""

    seconds: float

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message, seconds=seconds)


class DownloadsSpent(OverBudget):
    """The day's budget for downloads is spent. Calls that fetch no message still work."""


class Unparsable(ProviderError):
    """The server gave the message, and our parser failed on it."""


class Gone(ProviderError):
    """The server has no such message or draft."""


class DraftSent(Gone):
    """The draft is gone because it was sent, as this message."""

    def __init__(self, message_id: str, thread_id: str) -> None:
        super().__init__("The draft has been sent.")
        self.message_id = message_id
        self.thread_id = thread_id


class GrantRevoked(ProviderError):
    """The server no longer accepts our credentials. The user must connect the account again."""


class Rejected(ProviderError):
    """The server refused the request, and would refuse it again."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        """With `status`, the server's own name for the refusal. Only its provider reads them."""


class DraftNotEditable(Rejected):
    """The draft exists but cannot be updated in place. A new one must replace it."""


class Capabilities(NamedTuple):
    syncs: bool = False
    """A server holds the mail, so the index can lag behind it and the sync job must run."""
    searches: bool = False
    """`Provider.search` works."""
    sends: bool = False
    """`Provider.drafts` works."""
    pushes: bool = False
    """`Provider.start_watch` works."""
    snoozes: bool = False
    """The server snoozes mail too, which only its own search can find."""
    send_consumes_draft: bool = False
    """If so, a draft that outlives an unanswered send proves that nothing was sent."""


class Progress(NamedTuple):
    """How much of the mailbox the index holds. The defaults describe a complete index."""

    lacking: Tier = Tier.NOTHING
    """All mail of the tiers before this one is held."""
    waiting: Mapping[int, int] = MappingProxyType({})
    """The number of messages that are listed but not yet fetched, by tier."""
    stuck: int = 0
    """How many of the wanted ones keep failing."""
    is_listing: bool = False
    """The server may have messages whose ids are not known yet."""
    window_start: float = 0
    """Mail outside the inbox is fetched back to this time."""
    synced_at: float | None = None
    """As last saved, so it can be `SAVE_TIME_EVERY` behind `Provider.polled_at`."""
    cursor: str | None = None
    """The position of sync. Only the provider that gave it can interpret it."""

    def left(self, through: Tier = Tier.WINDOW) -> int:
        return sum(count for tier, count in self.waiting.items() if tier <= through)


class Throttle(NamedTuple):
    """How the server's limits bear on the inbox at this moment. The defaults mean no limit."""

    pause_seconds: float = 0
    """Until the server takes calls again."""
    is_long_pause: bool = False
    """The pause is long enough to tell the user about."""
    backfill_resumes_at: float = 0
    """In the future while the backfill waits for the download budget."""
    fetches_per_minute: float = float("inf")
    used: int = 0
    limit: int = 0
    """With `used`, the allowance for one minute in the provider's own units. 0 if it has none."""


class Fetched(Struct, frozen=True):
    """A message as the server has it."""

    id: str
    thread_id: str
    labels: frozenset[str]
    version: int
    """Grows with each change to the message."""
    received_ms: int
    """0 if the server gave no date."""
    raw: bytes
    """Empty if it was not asked for."""
    size: int = 0
    """The server's estimate in bytes, or 0."""
    part_sizes: dict[str, int] = {}
    """If `raw` was put together without attachments: the true size of each part, by its id."""

    def __repr__(self) -> str:
        return f"Fetched(id={self.id!r}, labels={sorted(self.labels)}, {len(self.raw)} bytes)"


class Matches(NamedTuple):
    ids: list[str]
    """Newest first."""
    thread_ids: list[str]
    """One for each of `ids`."""
    has_more: bool


class Arrivals(NamedTuple):
    ids: dict[str, float]
    """The time of receipt by message id. Old mail that was relabelled may be among them."""
    cursor: str
    """Where the next call can resume without missing a message."""
    synced_at: float | None


class Watch(NamedTuple):
    cursor: str
    expires_at: float


class DraftRef(NamedTuple):
    draft_id: str
    message_id: str
    """Changes with every edit."""
    thread_id: str


class Sent(NamedTuple):
    message_id: str
    thread_id: str
    copy: bytes = b""
    """Unless a send consumes its draft: what to give to `Drafts.file_sent`."""


class Drafts(Protocol):
    """An account's drafts and sending. A call that names a missing draft raises `Gone`."""

    def senders(self) -> list[Alias]:
        """The addresses that the account may send from, its own first."""

    def refresh(self) -> list[DraftRef]:
        """List the drafts on the server, and record them in the index."""

    def get(self, draft_id: str, *, raw: bool = True) -> Fetched: ...

    def store(self, draft_id: str, message: Fetched | None) -> None:
        """Record in the index what `get` has just returned, or None for a draft that is gone."""

    def create(self, raw: bytes, thread_id: str | None) -> DraftRef: ...

    def update(self, draft_id: str, raw: bytes, thread_id: str | None) -> DraftRef: ...

    def drop_replaced(self, message_id: str) -> None:
        """Finish an `update` that was cut short after it had saved this message's successor."""

    def delete(self, draft_id: str) -> None: ...

    def server_id(self, draft_id: str) -> str:
        """The server's id for a draft. It differs from ours once the draft has been replaced."""

    def redirect(self, draft_id: str, server_id: str) -> None:
        """Make `draft_id` name the draft that was created to replace it."""

    def delete_replaced(self, server_id: str) -> None: ...

    def send(self, draft_id: str, raw: bytes | None, thread_id: str | None) -> Sent:
        """Send the draft as the server has it, or `raw` in its place.

        After a `RetryLater` with `maybe_done` the mail may be on its way: do not send again.
        """

    def file_sent(self, draft_message_id: str, copy: bytes) -> str | None:
        """After a send that does not consume its draft: see that Sent has one copy, and remove
        this version of the draft. It returns the copy's id, and is safe to repeat."""

    def fetch_sent_in(self, thread_id: str) -> None:
        """Index what was sent in a thread so recently that sync may not have seen it."""

    def sent_since(self, seconds: float, excluding: Collection[str | None]) -> list[bytes]:
        """The latest messages sent since this time, except those with the given ids."""


class Provider(Protocol):
    """The source of one inbox's mail. It is thread-safe, and creating it makes no call."""

    @property
    def name(self) -> str:
        """What to call the server in a sentence for the user, such as "Gmail"."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def lock(self) -> AbstractContextManager[object]:
        """Reentrant. Held from a request until its answer is stored, to store answers in order."""

    @property
    def polled_at(self) -> float | None:
        """When this process last brought the index up to date."""

    @property
    def drafts(self) -> Drafts:
        """Raises a `Refusal` if the provider cannot send."""

    # These read only the index and memory, so they work without the server.

    def progress(self) -> Progress: ...

    def throttle(self) -> Throttle: ...

    def known_drafts(self) -> list[DraftRef]: ...

    def unfetched(self, ids: Iterable[str]) -> dict[str, int]:
        """Those of `ids` that the server may have although the index does not, with their tiers."""

    def arrivals(self, after: str | None) -> Arrivals | None:
        """Mail that reached the inbox after a cursor. None until sync has a cursor."""

    def changed_threads(self, after: str) -> set[int] | None:
        """The keys of threads that changed after a cursor. None if the cursor is not valid."""

    def displaced(self, add: Labels, labels: Labels) -> Labels:
        """Those of `labels` that a message loses by gaining `add`, although nobody asked."""

    def close(self) -> None:
        """Let go of any connections. Nothing is called afterwards."""

    def resync(self) -> None:
        """Have the next sync steps compare the whole index with the server."""

    # These may call the server.

    def check(self) -> None:
        """Raise unless the server answers for this account."""

    def catch_up(self) -> bool:
        """Apply the server's changes up to now. False if `sync_step` must list the mail first."""

    def sync_step(self, *, refetching: bool = False) -> float | None:
        """Do one bounded piece of listing or backfill, and return the seconds until the next.

        `refetching` says that the mail was held before and lost, so it may be fetched slowly.
        """

    def added_since(self, cursor: str) -> set[str]:
        """The ids of messages added after a cursor, as far as the server remembers."""

    def fetch(self, ids: Iterable[str]) -> None:
        """Index messages that a user is waiting for. What was fetched before a failure is kept."""

    def download(self, message_id: str, size: int) -> bytes:
        """The original bytes of an indexed message of about this size."""

    def search(self, query: Query, limit: int) -> Matches: ...

    def refresh_labels(self) -> None: ...

    def refresh_stale_drafts(self) -> None:
        """After `catch_up`, make `known_drafts` current."""

    def label_id(self, name: str, *, create: bool) -> str | None:
        """The id of a label that Mailpane keeps for its own use."""

    def create_label(self, name: str) -> Label:
        """Make a label that the user sees, unless there is one, and list it in the index."""

    def change_labels(self, delta: Delta) -> None:
        """Safe to repeat. The index shows the change after the next `catch_up` at the latest."""

    def start_watch(self) -> Watch:
        """Have the server tell us of changes. Raises a `Refusal` if it cannot."""

    def stop_watch(self) -> None: ...
