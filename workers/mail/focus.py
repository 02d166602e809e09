"""The thread that a person has open in a view, so that "this email" means something."""

from typing import NamedTuple

from index.clock import HOUR, Clock
from index.errors import NotFound
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.lookup import find_thread
from workers.mail.threads import Conversation, Threads

FOCUS_LASTS = HOUR
"""A view that is closed abruptly cannot say so."""


class _OpenThread(NamedTuple):
    inbox_id: str
    thread_id: str
    until: float


class Focus:
    """Kept in memory: one node serves all of a user's calls, and nothing is lost if it forgets."""

    def __init__(self, mailboxes: Mailboxes, threads: Threads, clock: Clock) -> None:
        self._mailboxes = mailboxes
        self._threads = threads
        self._clock = clock
        self._open: dict[str, dict[str, _OpenThread]] = {}
        """By user, and then by the key, app or browser whose view it is, the latest last."""

    def set(self, user_id: str, actor: str, inbox: str | None, thread_id: str | None) -> None:
        views = self._open[user_id] = self._views(user_id)
        views.pop(actor, None)
        if thread_id:
            mailbox = find_thread(self._mailboxes.of(user_id, inbox), thread_id).mailbox
            views[actor] = _OpenThread(mailbox.id, thread_id, self._clock() + FOCUS_LASTS)

    def thread(self, user_id: str, actor: str) -> Conversation | None:
        views = self._views(user_id)
        # An agent with no view of its own, such as one in a terminal, goes by the browser's.
        shown = views.get(actor) or next(reversed(views.values()), None)
        try:
            return shown and self._threads.read(user_id, shown.inbox_id, shown.thread_id)
        except NotFound:
            return None

    def _views(self, user_id: str) -> dict[str, _OpenThread]:
        views, now = self._open.get(user_id, {}).copy(), self._clock()
        return {actor: shown for actor, shown in views.items() if shown.until > now}
