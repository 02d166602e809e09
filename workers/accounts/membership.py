"""Who may use this server, and what stops for those who may not."""

from collections.abc import Iterable
from difflib import get_close_matches

from index.clock import Clock
from index.errors import Conflict, Forbidden, NotFound, Unauthorized
from index.state.outbox import Kind, State
from index.state.stores import Stores
from index.state.users import LOCAL_USER, User, id_of
from ingest.gmail.identity import Person
from workers.accounts import allow_list
from workers.inboxes.mailboxes import Mailboxes
from workers.options import NodeOptions

SUSPENDED = "This account is suspended. An admin of this server can restore it."
HELD_BY_SUSPENSION = (
    "Its time came while the account was suspended. Nothing was sent, and the draft is intact."
)


class Membership:
    """Finds users, and keeps this node's mailboxes in step with who is suspended.

    A user is suspended by an admin, or by being off the operator's lists. Changes are stored
    here; `UserAdmin` takes them to the user's node, which applies them with `refresh`.
    """

    def __init__(
        self, stores: Stores, mailboxes: Mailboxes, options: NodeOptions, clock: Clock
    ) -> None:
        self._stores = stores
        self._options = options
        self._clock = clock
        self._users = stores.users
        self._sessions = stores.sessions
        self._mailboxes = mailboxes
        # The lock under which mailboxes are added, so that none misses a suspension.
        self._lock = mailboxes.changing
        self._active: dict[str, User] = {}
        """Suspended users are never cached, so no node goes on refusing one who was restored."""

    def is_suspended(self, user: User) -> bool:
        return user.suspended_at is not None or not allow_list.is_listed(self._options, user)

    def is_admin(self, user: User) -> bool:
        return allow_list.is_admin(self._options, user) and not self.is_suspended(user)

    def remembered(self, user_id: str) -> User | None:
        """As `active`, but None where that would have to ask the database."""
        return self._active.get(user_id)

    def active(self, user_id: str) -> User:
        """Refuses a user who is suspended or deleted."""
        if user := self.remembered(user_id):
            return user
        with self._lock:
            user = self._remember(user_id, self._users.get(user_id))
        if user is None or self.is_suspended(user):
            raise Unauthorized(SUSPENDED if user else "This account was deleted.")
        return user

    def forget(self, user_id: str) -> None:
        with self._lock:
            self._active.pop(user_id, None)

    def named(self, name: str, *, create: bool = False) -> User:
        """The user whom the operator means, by id or by present address."""
        name = id_of(name)
        with self._lock:
            user, holder = self._users.get(name), self._users.with_address(name)
            if user and holder and user.id != holder.id:
                raise Conflict(
                    f"{name} has changed hands. Say {holder.id} for the person who has it now, or "
                    f"{name}#1 for the account that began with it."
                )
            user = user or holder or self._users.get(name.removesuffix("#1"))
            if user is None and (create or name == LOCAL_USER):
                user = self._users.get(self._users.ensure(name))
            if user:
                self._remember(user.id, user)
                return user
        known = {one for user in self._users.all() for one in (user.id, user.address) if one}
        alike = [one for one in sorted(known) if one.partition("@")[0] == name]
        nearest = alike or get_close_matches(name, known, 1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`mailpane user list` shows them."
        raise NotFound(f"There is no user {name}. {hint} `mailpane user add` starts a new one.")

    def sign_in(self, person: Person) -> tuple[str, str | None]:
        """The id of this person's user, and of another who loses the address to them."""
        if not allow_list.may_join(self._options, person):
            raise Forbidden(allow_list.why_not(self._options, person))
        holder = self._users.with_address(person.address)
        user = self._users.with_sub(person.sub) or self._unbound(person.address)
        former = holder.id if holder and holder != user else None
        if former and not allow_list.is_managed(person):
            raise Forbidden(
                f"Another Google account uses this server as {person.address}. Sign in with that "
                "one, or ask an admin to delete it."
            )
        if user and user.suspended_at is not None:
            raise Forbidden(SUSPENDED)
        return self._users.join(user.id if user else None, *person), former

    def suspend(self, user: User) -> None:
        if user.id == LOCAL_USER:
            raise Conflict(f"The user {LOCAL_USER} is the operator's way in, and stays active.")
        if user.suspended_at is None:
            self._sessions.end_links(user.id)
            self._users.change(user.id, suspended_at=self._clock())

    def restore(self, user: User) -> int:
        """Lift an admin's suspension. Returns how many sends were held."""
        if user.suspended_at is None:
            return 0
        held = self._hold_overdue_sends(user.id)  # First, or a crash could let them go.
        self._users.change(user.id, suspended_at=None)
        return held

    def refresh(self, user_id: str) -> bool:
        """Apply what is stored of a user who lives on this node. True if they are suspended."""
        with self._lock:
            user = self._remember(user_id, self._users.get(user_id))
            if user is None:
                return False
            self._follow_lists(user)
            is_suspended = self.is_suspended(user)
            for mailbox in self._mailboxes.of(user_id):
                if mailbox.is_suspended != is_suspended:
                    mailbox.reload_troubles()
                    mailbox.is_suspended = is_suspended
                    mailbox.wake_jobs("sync", "drain")
            return is_suspended

    def review(self, users: Iterable[User]) -> None:
        """Refresh each user whose stored record differs from what this node has in memory."""
        for user in users:
            flags = {mailbox.is_suspended for mailbox in self._mailboxes.of(user.id)}
            if (
                flags - {self.is_suspended(user)}
                or self._active.get(user.id, user) != user
                or allow_list.is_listed(self._options, user) != (user.unlisted_at is None)
            ):
                self.refresh(user.id)

    def _remember(self, user_id: str, user: User | None) -> User | None:
        if user and not self.is_suspended(user):
            self._active[user_id] = user
        else:
            self._active.pop(user_id, None)
        return user

    def _unbound(self, address: str) -> User | None:
        """The user of this name whose Google account is not known yet."""
        user = self._users.get(address)
        if user and user.google_sub is None and (user.address or not user.google_sign_in_at):
            return user
        return None

    def _follow_lists(self, user: User) -> None:
        is_listed = allow_list.is_listed(self._options, user)
        if not is_listed and user.unlisted_at is None:
            self._sessions.end_links(user.id)
            self._users.change(user.id, unlisted_at=self._clock())
        elif is_listed and user.unlisted_at is not None:
            self._hold_overdue_sends(user.id)
            self._users.change(user.id, unlisted_at=None)

    def _hold_overdue_sends(self, user_id: str) -> int:
        outbox, now = self._stores.outbox, self._clock()
        return sum(
            outbox.move(send, State.HELD, error=HELD_BY_SUSPENSION, error_status=400)
            for inbox in self._stores.inboxes.of(user_id)
            for send in outbox.in_state(inbox.id, (State.SCHEDULED, State.QUEUED), Kind.SEND)
            if (send.due_at or 0) <= now
        )
