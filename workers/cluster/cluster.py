"""Which node owns a user, and failover when one dies."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Literal
from urllib.parse import urlencode

from index.clock import HOUR, Clock
from index.errors import Conflict, NotFound, Refusal, Unavailable
from index.state.nodes import Member
from index.state.stores import Stores
from workers.cluster.inbox_files import TRANSFER_SECONDS, LocalInboxFiles
from workers.cluster.lease import Lease
from workers.cluster.loaded_users import LoadedUsers
from workers.cluster.peers import Peers
from workers.inboxes.mailboxes import Mailboxes
from workers.options import NodeOptions
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

Placing = Literal["anywhere", "here", "nowhere"]
"""Where to place a user who has no node yet."""


class Cluster:
    """Decides which node owns a user, and moves users when a node dies or is drained.

    Its threads renew the lease, take over from dead nodes and save snapshots.
    """

    def __init__(
        self,
        lease: Lease,
        stores: Stores,
        mailboxes: Mailboxes,
        share_quota_among: Callable[[int], None],
        options: NodeOptions,
        clock: Clock,
    ) -> None:
        self.node_id = options.node_id
        self.lease = lease
        self.nodes = stores.nodes
        self.peers = Peers(options.secret_key, self.node_id)
        self.files = LocalInboxFiles(stores, mailboxes, self.peers, lease.home, options, clock)
        self.users = LoadedUsers(stores, mailboxes, self.files)
        self.members = lease.nodes.members()
        self._inboxes = stores.inboxes
        self._share_quota_among = share_quota_among
        self._mailboxes = mailboxes
        self._joining = threading.RLock()
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        self._next_purge = 0.0
        self.is_server = True
        """False in a command, which takes no users even if it runs workers."""

    def start(self) -> None:
        """Become a node that takes users. Without this, it acts only when asked to."""
        heartbeat = self.lease.seconds / 6
        if self.is_server:
            self._join_as_server()
        self._every(
            min(heartbeat, 2), self._take_over if self.is_server else self._stand_in, at_once=True
        )
        self._every(min(heartbeat, 5), self._maintain_files)

    def _join_as_server(self) -> None:
        self.lease.takes_users = True
        deadline = time.monotonic() + self.lease.seconds + 1
        while not self._join():
            # A node that lost its disk comes back under its old name, once that lease has run out.
            if time.monotonic() > deadline:
                raise Conflict(self._why_not_joined())
            time.sleep(0.5)

    def _why_not_joined(self) -> str:
        for one in self.refresh_members().values():
            if one.is_live and one.home == self.lease.home:
                return (
                    f"Node {one.id} runs on a copy of this data folder. Give this node an empty "
                    "MAILPANE_HOME, and its own MAILPANE_NODE_ID."
                )
        return f"Another node is called {self.node_id}. Give each its own MAILPANE_NODE_ID."

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self.lease.close()

    def owner(self, user_id: str, place: Placing = "anywhere") -> Member | None:
        """The node to forward to, or None to serve the user here. Their mailboxes are then loaded,
        unless they have no node and `place` is "nowhere"."""
        self.confirm_lease()
        with self.users.moving(user_id):
            if user_id in self.users:
                return None
            has_joined, node_id = self.lease.run is not None, self.nodes.owner(user_id)
            if has_joined and node_id == self.node_id:
                self.users.load(user_id, self.members)
                return None
            members = self.refresh_members()
            if node_id is None:
                if place == "nowhere":
                    return None
                self.nodes.place(user_id, self._first_place(user_id, place == "here"))
                node_id = self.nodes.owner(user_id)
            member = members.get(node_id or "")
            if member and member.id != self.node_id and self._may_take_from(member):
                self.nodes.take([user_id], member.id, self.node_id)
                node_id = self.nodes.owner(user_id)
            # The owner is read again, because another node may take the user until this one joins.
            if node_id == self.node_id and self._join_if_needed():
                if (node_id := self.nodes.owner(user_id)) == self.node_id:
                    self.users.load(user_id, members)
                    return None
                members = self.refresh_members()
        member = members.get(node_id or "")
        if member is None or not member.is_live:
            raise Unavailable(
                "This user's node has stopped, and another is taking over. Try again."
            )
        return member

    def confirm_lease(self) -> None:
        """Make sure that every user who is loaded here still belongs to this node."""
        self.lease.confirm()
        self._recover_if_lost()

    def unload_unless_owned(self, user_id: str) -> None:
        """Unload a user who is not placed here, such as a deleted one, who may return anywhere."""
        with self.users.moving(user_id):
            if self.nodes.owner(user_id) != self.node_id:
                self.users.unload(user_id)

    def refresh_members(self) -> dict[str, Member]:
        self.members = self.lease.nodes.members()
        return self.members

    def fetch_user(self, user_id: str, owner: Member) -> None:
        """Have a user handed to this node, for an import from its disk."""
        if not self.lease.takes_users:
            raise Conflict(f"Node {owner.id} holds this user's mail. Run the import there.")
        path = f"/hand-over?{urlencode({'user': user_id, 'to': self.node_id})}"
        with self.peers.ask(owner, "POST", path, seconds=TRANSFER_SECONDS):
            pass

    def others(self) -> list[Member]:
        return [one for one in self.members.values() if one.is_live and one.id != self.node_id]

    def drain(self) -> int:
        """Hand every user to the other nodes, files and all, and take no more."""
        self._successor()
        self.lease.takes_users = False
        if self.nodes.users_of(self.node_id) and not self._join():
            raise Conflict(
                f"Node {self.node_id} runs on another data folder. Set MAILPANE_HOME to that one."
            )
        self.lease.renew()
        moved = 0
        while users := self.nodes.users_of(self.node_id):
            for user_id in users:
                self.hand_over(user_id, self._successor())
                moved += 1
        return moved

    def receive(self, inbox_id: str, archive: IO[bytes]) -> None:
        """Take an inbox's files from another node: before a hand-over, or when awaited."""
        inbox = self._inboxes.among([inbox_id]).get(inbox_id)
        if inbox is None:
            raise NotFound("There is no such inbox.")
        with self.users.moving(inbox.user_id):
            mailbox = self._mailboxes.get(inbox_id)
            if mailbox is None and self.nodes.owner(inbox.user_id) != self.node_id:
                return self.files.receive(inbox_id, archive)
            if mailbox is None or not mailbox.awaits:
                raise Conflict("This node is not waiting for that inbox.")
            self.users.unload(inbox.user_id, force=False)
            self.files.receive(inbox_id, archive)
            self.files.locations.update(inbox_id, home=self.lease.home, refetching=False)
            self.users.load(inbox.user_id, self.members)
        return None

    def stop_waiting(self, user_id: str) -> list[str]:
        """Give up the imported mail that is on a lost disk. Returns the inboxes' names."""
        with self.users.moving(user_id):
            waiting = [one for one in self._mailboxes.of(user_id) if one.awaits]
            for mailbox in waiting:
                self.files.stop_waiting(mailbox)
        return [mailbox.inbox.name for mailbox in waiting]

    def _may_take_from(self, member: Member) -> bool:
        if member.home == self.lease.home:
            return self._join_if_needed()  # It is this data folder under an earlier node id.
        return member.run is None and self.lease.takes_users

    def _first_place(self, user_id: str, prefer_here: bool) -> str:
        open_to_users = [one for one in self.members.values() if one.is_live and one.takes_users]
        has_files = any(self.files.has(inbox.id) for inbox in self._inboxes.of(user_id))
        if (prefer_here or has_files or not open_to_users) and self._join_if_needed():
            return self.node_id
        if not open_to_users:
            raise Unavailable("No node takes users at the moment.")
        return min(open_to_users, key=lambda one: (one.users, one.id != self.node_id)).id

    def _join_if_needed(self) -> bool:
        return (self.lease.run is not None or self._may_stand_in()) and self._join()

    def _may_stand_in(self) -> bool:
        """A command may hold its data folder's lease, but only while no server takes users."""
        if self.lease.takes_users:
            return True
        namesake = self.members.get(self.node_id)
        is_anothers = namesake is not None and namesake.home != self.lease.home
        return not is_anothers and not any(one.takes_users for one in self.others())

    def _stand_in(self) -> None:
        self.refresh_members()
        if self._may_stand_in():
            self._take_over()
        elif self.lease.is_held and self.members[self.node_id].users:
            self.drain()

    def _join(self) -> bool:
        if self.lease.run is not None:
            return True  # Taking the lock could deadlock: its holder may wait for our caller.
        with self._joining:
            if self.lease.run is None:
                if not self.lease.acquire():
                    return False
                self._every(self.lease.seconds / 6, self._renew, at_once=True)
            return True

    def _renew(self) -> None:
        self.lease.renew()
        self.refresh_members()
        self._share_quota_among(1 + len(self.others()))

    def _recover_if_lost(self) -> None:
        if not self.lease.is_lost:
            return
        with self._joining:
            if not self.lease.is_lost:
                return
            log.warning("This node lost its lease. It lets go of its users and joins anew.")
            # Work begun under the old lease must end before the new lease lets it commit.
            with self.users.no_moves():
                for user_id in self.users.all():
                    self.users.unload(user_id)
                if not self.lease.acquire():
                    raise Unavailable(self._why_not_joined())

    def _take_over(self) -> None:
        self._recover_if_lost()
        if self.lease.is_steady:
            self.nodes.end_expired_leases()
        if self.lease.is_held and self.lease.takes_users:
            members = self.refresh_members()
            takers = sum(one.is_live and one.takes_users for one in members.values())
            for dead in (one for one in members.values() if one.run is None and one.users):
                self._take_from(dead, math.ceil(dead.users / max(takers, 1)))
        for inbox_id, user_id in self.nodes.unplaced().items():
            if self.files.has(inbox_id):
                self.nodes.place(user_id, self.node_id)
        ours = self.nodes.users_of(self.node_id)
        loaded = {*self.users.all(), *(one.inbox.user_id for one in self._mailboxes.all())}
        for user_id in loaded.difference(ours):
            self.unload_unless_owned(user_id)
        for user_id in ours:
            if user_id not in self.users and not self._closing.is_set():
                self._logging_errors(partial(self.owner, user_id))

    def _take_from(self, dead: Member, share: int) -> None:
        log.warning("Node %s is silent. Taking over from it.", dead.id)
        self.nodes.take(self.nodes.users_of(dead.id)[:share], dead.id, self.node_id)

    def _maintain_files(self) -> None:
        if not self.lease.is_held:
            return
        self.files.maintain(self._closing.is_set)
        for inbox in self.files.delete_strays():
            owner = self.members.get(self.nodes.owner(inbox.user_id) or "")
            if owner and owner.is_live and owner.id != self.node_id:
                with suppress(Unavailable):
                    self.files.send(inbox.id, owner)
                    if self.files.locations.of([inbox.id])[inbox.id].home == owner.home:
                        self.files.discard(inbox.id)
        if time.monotonic() >= self._next_purge:
            self._next_purge = time.monotonic() + HOUR
            self.nodes.forget_ended()
            self.files.purge_snapshots()

    def _successor(self) -> Member:
        self.refresh_members()
        successors = [one for one in self.others() if one.takes_users]
        if not successors:
            raise Conflict("No other node takes users, so this one cannot be drained.")
        return min(successors, key=lambda one: one.users)

    def hand_over(self, user_id: str, successor: Member) -> None:
        """Send a user's files to another node, and then place the user there."""
        self.owner(user_id)
        with self.users.moving(user_id):
            if user_id not in self.users:
                return
            awaited = {one.id for one in self._mailboxes.of(user_id) if one.awaits}
            self.users.unload(user_id, force=False)
            ids = [one.id for one in self._inboxes.of(user_id) if one.id not in awaited]
            for inbox_id in ids:
                self.files.locations.update(inbox_id, home=self.lease.home)
                self.files.send(inbox_id, successor)
            self.nodes.give(user_id, successor, ids)
            for inbox_id in (*ids, *awaited):
                self.files.discard(inbox_id)

    def _every(self, seconds: float, work: Callable[[], None], *, at_once: bool = False) -> None:
        def loop() -> None:
            wait = 0 if at_once else seconds
            while not self._closing.wait(wait):
                self._logging_errors(work)
                wait = seconds

        self._threads.append(threading.Thread(target=loop, name=work.__name__, daemon=True))
        self._threads[-1].start()

    def _logging_errors(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            cause = error if isinstance(error, Refusal) else type_and_place(error)
            log.warning("Cluster maintenance failed: %s", cause)
