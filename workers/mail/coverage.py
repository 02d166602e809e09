"""Whether an answer is complete and fresh, and if not, why and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from index.clock import DAY, MINUTE, in_words, when
from index.errors import NewerFormat, Unavailable, Unreadable
from index.notice import Code, Notice
from index.query import lists
from index.state.outbox import Action, Kind, State
from index.store.backlog import Tier
from ingest.gmail.sync.fetch import FETCH
from ingest.gmail.sync.mirror import SAVE_TIME_EVERY
from ingest.gmail.sync.progress import Progress, progress_of
from workers.accounts.mailbox import Mailbox
from workers.imports.importer import UNFINISHED
from workers.jobs.sync import poll_seconds
from workers.outbox import held

TROUBLES_SHOWN = 3
TROUBLES_SHOWN_FOR = DAY
NO_INBOX = Notice(
    "no_inbox", "No inbox is connected.", "Link one with gmail_connect, or run `mailpane import`."
)


@dataclass
class Coverage:
    complete: bool = True
    synced_at: float | None = None
    notices: list[Notice] = field(default_factory=list)
    opened: list[Mailbox] = field(default_factory=list)
    failures: list[Unavailable] = field(default_factory=list)
    """Why the other inboxes did not open."""

    @property
    def warnings(self) -> list[str]:
        return list(map(str, self.notices))

    def lacks(self, notice: Notice | str) -> None:
        self.complete = False
        self.notices.append(Notice("not_fetched", notice) if isinstance(notice, str) else notice)

    def readable(self) -> list[Mailbox]:
        """The inboxes to answer from. If none opens, an empty list would mislead."""
        if self.failures and not self.opened:
            raise self.failures[0]
        return self.opened

    def raise_if_unread(self) -> None:
        """Before saying that something does not exist: it may be in an inbox that did not open."""
        if self.failures:
            raise self.failures[0]


def opening(mailboxes: Iterable[Mailbox]) -> Coverage:
    """An inbox whose files are damaged or too new is left out, so that the others go on."""
    coverage = Coverage()
    for mailbox in mailboxes:
        try:
            with mailbox.index.folder.opened():
                coverage.opened.append(mailbox)
        except (Unreadable, NewerFormat) as failure:
            coverage.failures.append(failure)
            text = f"The mail of {mailbox.inbox.name} is left out. {failure}"
            coverage.lacks(Notice("unreadable", text))
    return coverage


def coverage_of(mailboxes: Iterable[Mailbox], needed: Tier | None, *, since: float = 0) -> Coverage:
    """For an answer that draws on the tiers up to `needed`, and on no mail older than `since`.

    None is for a search, which asks Gmail for what is not held.
    """
    coverage, times = opening(mailboxes), []
    for mailbox in coverage.opened:
        _check(mailbox, needed, since, coverage)
        times.append(synced_at(mailbox))
    if not times and not coverage.failures:
        coverage.notices.append(NO_INBOX)
    coverage.synced_at = min(filter(None, times), default=None)
    return coverage


def synced_at(mailbox: Mailbox) -> float | None:
    if not mailbox.is_gmail:
        return mailbox.inbox.created_at
    return mailbox.polled_at or progress_of(mailbox.index).state.synced_at


def sync_state(mailbox: Mailbox) -> Literal["syncing", "ready", "needs_reconnect"]:
    if mailbox.inbox.needs_reconnect:
        return "needs_reconnect"
    if mailbox.imports_running or mailbox.awaits:
        return "syncing"
    if not mailbox.is_gmail:
        return "ready"
    progress = progress_of(mailbox.index)
    return "syncing" if progress.is_listing or progress.left() > progress.stuck else "ready"


def holds(mailbox: Mailbox, needed: Tier, since: float = 0) -> bool:
    if not mailbox.is_gmail:
        return True
    progress = progress_of(mailbox.index)
    if needed == Tier.BEYOND and since >= progress.state.window_start:
        needed = Tier.WINDOW
    return progress.lacking > needed


def rate_limit(mailbox: Mailbox) -> str | None:
    """Says when a long rate limit of Gmail's ends, if one is in force."""
    if not mailbox.quota.is_long_paused():
        return None
    end = when(mailbox.services.clock(), mailbox.quota.pause_left())
    return f"Gmail is limiting this account, and takes calls again {end}."


def download_wait(mailbox: Mailbox) -> str | None:
    """Says when fetching goes on, if it waits for the download budget."""
    now, resumes_at = mailbox.services.clock(), mailbox.quota.downloads.backlog_waits_until
    if resumes_at <= now:
        return None
    return (
        "Fetching has paused to stay inside Gmail's daily download limit, and goes on "
        f"{when(now, resumes_at - now)}."
    )


def _check(mailbox: Mailbox, needed: Tier | None, since: float, coverage: Coverage) -> None:
    name, now = mailbox.inbox.name, mailbox.services.clock()

    def lacks(code: Code, text: str, hint: str = "", link: str | None = None) -> None:
        coverage.lacks(Notice(code, text, hint, link))

    if mailbox.awaits:
        lacks(
            "importing", f"The imported mail of {name} waits for {mailbox.awaits}, which is down."
        )
    elif mailbox.imports_running or not mailbox.index.is_judged:
        lacks("importing", f"{name} is being imported or sorted anew. Ask again in a moment.")
    elif mailbox.index.recall(UNFINISHED):
        lacks(
            "import_incomplete",
            f"An import into {name} was cut short. Run it again to add the rest.",
        )
    elif not mailbox.is_gmail and not lists.size(mailbox.index):
        lacks("import_incomplete", f"The mail imported as {name} is missing. Import it again.")
    recent = [
        one for one in mailbox.troubles if _is_recent(one, now) and not held.is_held_change(one)
    ]
    coverage.notices += [_trouble(mailbox, action) for action in recent[-TROUBLES_SHOWN:]]
    coverage.notices += [Notice("changes_held", text) for text in held.warnings(mailbox)]
    if not mailbox.is_gmail:
        return
    progress, synced = progress_of(mailbox.index), synced_at(mailbox)
    last = f"It was last synced at {_time(synced)}." if synced else "It has not synced yet."
    if mailbox.inbox.needs_reconnect:
        text = f"{name} is disconnected from Google, so its new mail is not arriving. {last}"
        link = mailbox.services.reconnect_url(mailbox.inbox)
        lacks("reconnect", text, f"Reconnect it: {link}", link)
        return
    if mailbox.inbox.notice and sync_state(mailbox) == "syncing":
        coverage.notices.append(Notice("syncing", mailbox.inbox.notice))
    if limit := rate_limit(mailbox):
        saved = " Changes are saved, and wait until then." if mailbox.index.overlay else ""
        lacks("rate_limited", f"{name} cannot be synced. {limit} {last}{saved}")
        return
    if needed is not None and not holds(mailbox, needed, since):
        coverage.lacks(_behind(mailbox, progress, needed))
    error = mailbox.history.error
    if error and (mailbox.history.failures > 1 or now - (synced or 0) > 2 * poll_seconds(mailbox)):
        lacks("stale", f"{name} cannot be synced, and is being retried. {error} {last}")
    elif _was_stopped(mailbox, synced, now):
        lacks("stale", f"{name} is catching up with Gmail. {last} Ask again in a moment.")
    if mailbox.watch.error and mailbox.inbox.watch_wanted and not mailbox.is_watched:
        text = f"Push is not working for {name}, so it is polled. {mailbox.watch.error} {last}"
        coverage.notices.append(Notice("push_failing", text))
    if mailbox.label_changes.failures > 1 and mailbox.index.overlay:
        text = f"Changes to {name} are saved, and waiting for Gmail. {mailbox.label_changes.error}"
        coverage.notices.append(Notice("changes_waiting", text))


def _was_stopped(mailbox: Mailbox, synced: float | None, now: float) -> bool:
    """Not polled since the start, and last synced longer ago than a running node leaves it."""
    if mailbox.polled_at or synced is None:
        return False
    return now - synced > SAVE_TIME_EVERY + 2 * poll_seconds(mailbox)


def _behind(mailbox: Mailbox, progress: Progress, needed: Tier) -> Notice:
    name, left = mailbox.inbox.name, progress.left(min(needed, Tier.WINDOW))
    error = f" The last attempt failed: {mailbox.backfill.error}" if mailbox.backfill.error else ""
    if left and (waiting := download_wait(mailbox)):
        return Notice("syncing", f"{name} lacks {_messages(left)} that may belong here. {waiting}")
    if progress.is_listing:
        size = lists.size(mailbox.index)
        return Notice(
            "syncing",
            f"{name} is syncing: {_messages(size)} so far, and more are being listed.{error}",
        )
    if left > progress.stuck:
        per_minute = 0.8 * mailbox.quota.units_per_minute / max(1, mailbox.quota.price(FETCH))
        seconds = left / per_minute * MINUTE + mailbox.quota.pause_left()
        wait = in_words(seconds) if seconds > MINUTE else "a minute"
        return Notice(
            "syncing",
            f"{name} is syncing: {_messages(left)} that may belong here must still be fetched, "
            f"which takes up to {wait} of Gmail's quota.{error}",
        )
    if left:
        return Notice(
            "not_fetched",
            f"{_messages(left)} of {name} could not be fetched or read. Retrying goes on.",
        )
    return Notice(
        "not_held",
        f"{name} holds its inbox, and other mail since {_time(progress.state.window_start)[:10]}.",
        "For older mail use search_mailbox, which asks Gmail, or raise BACKFILL_DAYS.",
    )


def _is_recent(action: Action, now: float) -> bool:
    at = max(action.started_at or 0, action.due_at or 0, action.created_at)
    return now - at < TROUBLES_SHOWN_FOR * (7 if action.draft_id else 1)


def _trouble(mailbox: Mailbox, action: Action) -> Notice:
    outcomes = {State.UNKNOWN: "is in doubt", State.HELD: "is held", State.AWAITING: "is waiting"}
    outcome = outcomes.get(action.state, "failed")
    draft = f" of draft {action.draft_id}" if action.draft_id else ""
    asked = _time(action.created_at)
    text = f"In {mailbox.inbox.name}, the {action.verb}{draft} asked for at {asked} {outcome}."
    if action.kind == Kind.LABELS or action.state == State.UNKNOWN:
        return Notice("action_trouble", f"{text} {action.error}")
    # The stored error of a draft or a send is written for a model, and may name tools.
    approval = f"{mailbox.services.options.public_url}/approvals/{action.id}"
    link = approval if action.state == State.AWAITING else None
    return Notice("action_trouble", text, action.error or "", link)


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count:,} messages"


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")
