"""Whether an answer is complete and fresh, and if not, why and what to do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from index.clock import CLOCK_SLACK, DAY, MINUTE, in_words, when
from index.errors import NewerFormat, Unavailable, Unreadable
from index.notice import Notice
from index.records import Tier, Todo
from index.state.outbox import WAKE, Action, State
from index.writer import NO_INBOX_LABEL
from ingest.provider import SAVE_TIME_EVERY, Progress
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import NO_INBOX
from workers.mail.times import zone_abbreviation, zone_named

LOST_SHOWN = 20
TROUBLES_SHOWN = 3
TROUBLES_SHOWN_FOR = DAY
_OUTCOMES = {State.UNKNOWN: "is in doubt", State.HELD: "is held", State.AWAITING: "is waiting"}
_ACTION_NAMES = {
    **{verb: f"the change to {verb} of" for verb in ("read", "unread")},
    **{verb: f"the move to {verb} of" for verb in ("trash", "spam")},
    **dict.fromkeys(("label", "unlabel", "star", "unstar"), "the change of labels on"),
    WAKE: "the end of the snooze of",
}

SyncState = Literal["syncing", "ready", "needs_reconnect"]


@dataclass
class Coverage:
    """The inboxes that an answer draws on, and what the answer may lack."""

    complete: bool = True
    synced_at: float | None = None
    notices: list[Notice] = field(default_factory=list)
    opened: list[Mailbox] = field(default_factory=list)
    failures: dict[Mailbox, Unavailable] = field(default_factory=dict)
    """The inboxes that did not open, and why."""

    @property
    def warnings(self) -> list[str]:
        return list(map(str, self.notices))

    def lacks(self, notice: Notice) -> None:
        self.complete = False
        self.notices.append(notice)

    def readable(self) -> list[Mailbox]:
        """The inboxes to answer from. Raises if none opens, since an empty list would mislead."""
        if not self.opened:
            self.raise_if_unread()
        return self.opened

    def raise_if_unread(self) -> None:
        """Call before saying that something does not exist: it may be in a damaged inbox."""
        for failure in self.failures.values():
            raise failure


def open_mailboxes(mailboxes: Iterable[Mailbox]) -> Coverage:
    """Leave out an inbox whose files are damaged or too new, so that the others still answer."""
    coverage = Coverage()
    for mailbox in mailboxes:
        try:
            mailbox.index.open()
            coverage.opened.append(mailbox)
        except (Unreadable, NewerFormat) as failure:
            coverage.failures[mailbox] = failure
            text = f"The mail of {mailbox.inbox.name} is left out. {failure}"
            coverage.lacks(Notice("unreadable", text))
    return coverage


def coverage_of(mailboxes: list[Mailbox], needed: Tier | None, *, since: float = 0) -> Coverage:
    """For an answer that draws on the tiers up to `needed`, and on no mail before `since`.

    None is for a search, which asks the provider for what is not held. Call this before reading,
    or mail that arrives during the read could make a short list look complete.
    """
    coverage = open_mailboxes(mailboxes)
    for mailbox in coverage.opened:
        if gap := _import_gap(mailbox):
            coverage.lacks(gap)
        if count := mailbox.index.todo_counts.get(Todo.REREAD):
            text = f"{mailbox.inbox.name} is being upgraded, with {counted(count)} to go."
            coverage.lacks(Notice("indexing", text))
        coverage.notices += _troubles(mailbox)
        if mailbox.provider.capabilities.syncs:
            _check_sync(mailbox, needed, since, coverage)
    if not mailboxes:
        coverage.notices.append(NO_INBOX)
    coverage.synced_at = min(filter(None, map(synced_at, coverage.opened)), default=None)
    return coverage


def note_unread_files(coverage: Coverage) -> None:
    """For a search by words, which also match the text of attached files."""
    for mailbox in coverage.opened:
        name, waiting = mailbox.inbox.name, mailbox.index.todo_counts
        if count := waiting.get(Todo.FILES):
            text = f"The files of {counted(count)} in {name} are still being indexed."
            coverage.lacks(Notice("indexing", text))
        if count := waiting.get(Todo.FILES_NOT_HELD):
            text = f"The files of {counted(count)} in {name} are not searched"
            why = "they are very large, or were synced before files were indexed."
            coverage.notices.append(Notice("files_not_held", f"{text}: {why}"))


def synced_at(mailbox: Mailbox) -> float | None:
    return mailbox.provider.polled_at or mailbox.provider.progress().synced_at


def sync_state(mailbox: Mailbox) -> SyncState:
    if mailbox.inbox.needs_reconnect:
        return "needs_reconnect"
    return "syncing" if is_filling(mailbox, mailbox.provider.progress()) else "ready"


def is_filling(mailbox: Mailbox, progress: Progress) -> bool:
    """Whether mail is still coming in from a first sync, a resync or an import."""
    is_fetching = progress.is_listing or progress.left() > progress.stuck
    return bool(is_fetching or mailbox.imports_running or mailbox.awaits)


def sync_error(mailbox: Mailbox, synced: float | None) -> str | None:
    """Why syncing fails. One failure soon after a success does not count."""
    is_overdue = mailbox.clock() - (synced or 0) > 2 * mailbox.poll_seconds
    return mailbox.history.error if mailbox.history.failures > 1 or is_overdue else None


def holds(mailbox: Mailbox, needed: Tier, since: float = 0) -> bool:
    """Whether the index has all mail of the tiers up to `needed`, from `since` on."""
    progress = mailbox.provider.progress()
    if needed == Tier.BEYOND and since >= progress.window_start:
        needed = Tier.WINDOW
    return progress.lacking > needed


def rate_limit(mailbox: Mailbox) -> str | None:
    """A sentence on when the provider's long rate limit ends, if one is in force."""
    throttle = mailbox.provider.throttle()
    if not throttle.is_long_pause:
        return None
    end = when(mailbox.clock(), throttle.pause_seconds)
    return f"{mailbox.provider.name} is limiting this account, and takes calls again {end}."


def download_wait(mailbox: Mailbox) -> str | None:
    """A sentence on when fetching resumes, if it waits for the download budget."""
    now, resumes_at = mailbox.clock(), mailbox.provider.throttle().backfill_resumes_at
    if resumes_at <= now:
        return None
    return (
        f"Fetching has paused to stay inside {mailbox.provider.name}'s daily download limit, and "
        f"goes on {when(now, resumes_at - now)}."
    )


def lost_mail(mailbox: Mailbox) -> Notice | None:
    if not (names := list(mailbox.index.lost_mail.values())):
        return None
    more = f" and {len(names) - LOST_SHOWN:,} more" if names[LOST_SHOWN:] else ""
    return Notice(
        "import_incomplete",
        f"Damage on the disk cost {mailbox.inbox.name} imported messages, or their attachments: "
        f"{', '.join(names[:LOST_SHOWN])}{more}. Import them again.",
    )


def _troubles(mailbox: Mailbox) -> Iterator[Notice]:
    """Changes and sends that failed, or that wait for the user."""
    name, now = mailbox.inbox.name, mailbox.clock()
    recent = [one for one in mailbox.troubles if _is_recent(one, now) and not one.is_held_change]
    for action in recent[-TROUBLES_SHOWN:]:
        text = f"In {name}, {_described(mailbox, action)} {_OUTCOMES.get(action.state, 'failed')}."
        which = f" Its draft is {action.draft_id}." if action.draft_id else ""
        asked = f"It was asked for at {_time(mailbox, action.created_at)}.{which}"
        if action.state == State.AWAITING:
            link = mailbox.links.approval(action)
            yield Notice("action_trouble", text, f"{asked} {action.explanation}", link)
        else:
            action_id = action.id if action.can_dismiss else None
            text = f"{text} {action.error}"
            yield Notice("action_trouble", text, f"{asked} {action.hint}", action_id=action_id)
    # This notice does not expire, or snoozed mail could be forgotten.
    if held := [action for action in mailbox.troubles if action.is_held_change]:
        count = len({action.id for action in held})
        changes = "1 change is" if count == 1 else f"{count:,} changes are"
        text = f"In {name}, {changes} held since a backup was restored"
        if any(action.verb == WAKE for action in held):
            text += ", so snoozed mail will not come back"
        link = mailbox.links.held_changes
        yield Notice("changes_held", f"{text}.", f"Apply or dismiss each at {link}", link)


def _described(mailbox: Mailbox, action: Action) -> str:
    """As in: the archive of “Lunch”. Mail that was deleted since has no subject to give."""
    drafts = mailbox.provider.known_drafts() if action.draft_id else []
    ids = action.message_ids or [
        ref.message_id for ref in drafts if ref.draft_id == action.draft_id
    ]
    what = _ACTION_NAMES.get(action.verb, f"the {action.verb} of")
    cards = list(mailbox.index.cards(ids[:LOST_SHOWN]).values())
    if not cards:
        return f"{what} {'a draft' if action.draft_id else counted(len(ids))}"
    subject = " ".join(cards[0].subject.split())[:80] or "no subject"
    return f"{what} “{subject}”" + (f" and {len(ids) - 1:,} more" if ids[1:] else "")


def _import_gap(mailbox: Mailbox) -> Notice | None:
    name, index = mailbox.inbox.name, mailbox.index
    if mailbox.awaits:
        text = f"The imported mail of {name} waits for {mailbox.awaits}, which is down."
        return Notice("importing", text)
    if mailbox.imports_running or not index.is_classified:
        text = f"{name} is being imported or sorted anew. Ask again in a moment."
        return Notice("importing", text)
    if missing := missing_import(mailbox):
        return missing
    if mailbox.inbox.is_import and (advice := index.note(NO_INBOX_LABEL)):
        return Notice("import_incomplete", f"The inbox of {name} may only look empty. {advice}")
    return None


def missing_import(mailbox: Mailbox) -> Notice | None:
    """Imported mail that only another import can bring back."""
    name, index = mailbox.inbox.name, mailbox.index
    if lost := lost_mail(mailbox):
        return lost
    if index.is_import_unfinished:
        text = f"An import into {name} was cut short. Run it again to add the rest."
        return Notice("import_incomplete", text)
    if mailbox.inbox.is_import and not index.size():
        text = f"The mail imported as {name} is missing. Import it again."
        return Notice("import_incomplete", text)
    return None


def _check_sync(mailbox: Mailbox, needed: Tier | None, since: float, coverage: Coverage) -> None:
    name, server = mailbox.inbox.name, mailbox.provider.name
    synced = synced_at(mailbox)
    last = (
        f"It was last synced at {_time(mailbox, synced)}." if synced else "It has not synced yet."
    )
    if mailbox.inbox.needs_reconnect:
        text = f"{name} is disconnected from {server}, so its new mail is not arriving."
        if mailbox.is_key_lost:
            text += " This server's secret key has changed since it was connected."
        link = mailbox.links.reconnect(mailbox.inbox)
        coverage.lacks(Notice("reconnect", text, f"{last} Reconnect it: {link}", link))
        return
    if mailbox.inbox.notice and sync_state(mailbox) == "syncing":
        coverage.notices.append(Notice("syncing", mailbox.inbox.notice))
    if limit := rate_limit(mailbox):
        saved = " Changes are saved, and wait until then." if mailbox.index.overlay else ""
        coverage.lacks(Notice("rate_limited", f"{name} cannot be synced. {limit} {last}{saved}"))
        return
    if needed is not None and not holds(mailbox, needed, since):
        coverage.lacks(_behind(mailbox, needed))
    if error := sync_error(mailbox, synced):
        text = f"{name} cannot be synced, and is being retried. {error} {last}"
        coverage.lacks(Notice("stale", text))
    elif is_stale(mailbox, synced):
        text = f"{name} is catching up with {server}. {last} Ask again in a moment."
        coverage.lacks(Notice("stale", text))
    if mailbox.watch.error and mailbox.inbox.watch_wanted and not mailbox.is_watched:
        text = f"Push is not working for {name}, so it is polled. {mailbox.watch.error} {last}"
        coverage.notices.append(Notice("push_failing", text))
    if mailbox.label_changes.failures > 1 and mailbox.index.overlay:
        text = f"Changes to {name} are saved, and waiting for {server}."
        coverage.notices.append(Notice("changes_waiting", f"{text} {mailbox.label_changes.error}"))


def is_stale(mailbox: Mailbox, synced: float | None) -> bool:
    """Last synced longer ago than a running node leaves it, or before the clock was set back."""
    limit = SAVE_TIME_EVERY + 2 * mailbox.poll_seconds
    return synced is not None and not -CLOCK_SLACK <= mailbox.clock() - synced <= limit


def _behind(mailbox: Mailbox, needed: Tier) -> Notice:
    """Why the index does not hold the mail that a list needs."""
    name, provider = mailbox.inbox.name, mailbox.provider
    progress, throttle = provider.progress(), provider.throttle()
    left = progress.left(min(needed, Tier.WINDOW))
    error = f" The last attempt failed: {mailbox.backfill.error}" if mailbox.backfill.error else ""
    if left and (waiting := download_wait(mailbox)):
        return Notice("syncing", f"{name} lacks {counted(left)} that may belong here. {waiting}")
    if progress.is_listing:
        held = counted(mailbox.index.size())
        text = f"{name} is syncing: {held} so far, and more are being listed.{error}"
        return Notice("syncing", text)
    if left > progress.stuck and not throttle.limit:
        text = f"{name} is syncing: {counted(left)} that may belong here are still to fetch."
        return Notice("syncing", text + error)
    if left > progress.stuck:
        seconds = left / throttle.fetches_per_minute * MINUTE + throttle.pause_seconds
        wait = in_words(seconds) if seconds > MINUTE else "a minute"
        return Notice(
            "syncing",
            f"{name} is syncing: {counted(left)} that may belong here must still be fetched, "
            f"which takes up to {wait} of {provider.name}'s quota.{error}",
        )
    if left:
        text = f"{counted(left)} of {name} could not be fetched or read. Retrying goes on."
        return Notice("not_fetched", text)
    if not progress.window_start:
        return Notice("syncing", f"{name} is syncing: some mail is still to be looked at.{error}")
    since = _time(mailbox, progress.window_start)[:10]
    return Notice(
        "not_held",
        f"{name} holds its inbox, and other mail since {since}.",
        f"search_mailbox by date asks {provider.name} for older mail. Or raise BACKFILL_DAYS.",
    )


def _is_recent(action: Action, now: float) -> bool:
    at = max(action.started_at or 0, action.due_at or 0, action.created_at)
    return now - at < TROUBLES_SHOWN_FOR * (7 if action.draft_id else 1)


def counted(count: int) -> str:
    """A number of messages, in words."""
    return "1 message" if count == 1 else f"{count:,} messages"


def _time(mailbox: Mailbox, seconds: float) -> str:
    at = datetime.fromtimestamp(seconds, zone_named(mailbox.time_zone or "UTC"))
    return f"{at:%Y-%m-%d %H:%M} {zone_abbreviation(at)}"
