"""Listing, suspending, restoring and deleting users, from any node. No result holds their mail."""

from collections import Counter
from contextlib import suppress
from typing import Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from index.errors import Conflict, Unavailable
from index.state.stores import Stores
from index.state.users import User
from ingest.gmail.identity import Person
from workers.accounts import allow_list
from workers.accounts.delete_account import AccountDeletion
from workers.accounts.disconnect import WorkWouldBeLost
from workers.accounts.membership import Membership
from workers.cluster.cluster import Cluster
from workers.inboxes.mailboxes import Mailboxes
from workers.options import NodeOptions

DELETING_SECONDS = 300

Deletion = Literal["preview", "delete", "force"]


class UserEntry(Struct):
    id: str
    address: str | None
    state: Literal["active", "suspended", "unlisted"]
    is_admin: bool
    inboxes: int
    created_at: float
    google_sign_in_at: float | None


class DeletionReport(Struct):
    lines: list[str]
    is_refused: bool = False
    """Work would be lost, so nothing was deleted. The lines say what."""


class UserAdmin:
    """Stores a change to a user, and has the node that holds their mail apply it."""

    def __init__(
        self,
        stores: Stores,
        membership: Membership,
        mailboxes: Mailboxes,
        deletion: AccountDeletion,
        cluster: Cluster | None,
        options: NodeOptions,
    ) -> None:
        self._stores = stores
        self._membership = membership
        self._mailboxes = mailboxes
        self._deletion = deletion
        self._cluster = cluster
        self._options = options

    def list_users(self) -> list[UserEntry]:
        inboxes = Counter(inbox.user_id for inbox in self._stores.inboxes.all())

        def entry(user: User) -> UserEntry:
            is_listed = allow_list.is_listed(self._options, user)
            return UserEntry(
                user.id,
                user.address,
                "suspended" if user.suspended_at else "active" if is_listed else "unlisted",
                allow_list.is_admin(self._options, user),
                inboxes[user.id],
                user.created_at,
                user.google_sign_in_at,
            )

        return [entry(user) for user in self._stores.users.all()]

    def sign_in(self, person: Person) -> str:
        """The id of the person's user. A changed address can change who is on the list."""
        user_id, former_holder = self._membership.sign_in(person)
        for changed in filter(None, (former_holder, user_id)):
            self._tell_their_node(changed)
        return user_id

    def suspend(self, user: User) -> list[str]:
        self._membership.suspend(user)
        done = (
            f"{user.id} is suspended. Nothing is synced or sent for them, and nothing is deleted."
        )
        return [done, *self._tell_their_node(user.id)]

    def restore(self, user: User) -> list[str]:
        held = self._membership.restore(user)
        lines = [f"{user.id} is active."]
        if not allow_list.is_listed(self._options, user):
            remedy = f"Add {user.address} to MAILPANE_ALLOWED_USERS, and restart."
            if user.address is None:
                remedy = (
                    "Their address has passed to someone else: they must sign in with a new one."
                )
            lines = [f"{user.id} stays suspended, because they are not on the list. {remedy}"]
        if held:
            lines.append(f"Sends whose time had passed are held for them to review: {held:,}.")
        return lines + self._tell_their_node(user.id)

    def delete(self, user: User, step: Deletion) -> DeletionReport:
        """Preview or make the deletion, on the node that holds the user's files."""
        cluster = self._cluster
        if cluster and (member := cluster.owner(user.id)):
            path = f"/users/delete?{urlencode({'user': user.id, 'step': step})}"
            with cluster.peers.ask(member, "POST", path, seconds=DELETING_SECONDS) as answer:
                report = msgspec.json.decode(answer.content, type=DeletionReport)
        else:
            report = self.delete_here(user.id, step)
        self._membership.forget(user.id)
        if user.address and allow_list.is_listed(self._options, user) and not report.is_refused:
            report.lines.append(
                f"{user.address} is still on the list, so they can sign in again to an empty "
                "account. A suspended account keeps them out."
            )
        return report

    def delete_here(self, user_id: str, step: Deletion) -> DeletionReport:
        cluster = self._cluster
        if cluster and (cluster.owner(user_id) or not cluster.users.enter(user_id)):
            raise Conflict("This user is moving to another node. Try again.")
        try:
            if step == "preview":
                return DeletionReport(self._deletion.preview(user_id))
            return DeletionReport(self._deletion.delete(user_id, force=step == "force"))
        except WorkWouldBeLost as refusal:
            return DeletionReport([str(refusal)], is_refused=True)
        finally:
            self._membership.forget(user_id)
            if cluster:
                cluster.users.leave(user_id)
                cluster.unload_unless_owned(user_id)

    def apply_here(self, user_id: str) -> None:
        """When this returns, no send of a suspended user is on its way."""
        if self._cluster and user_id not in self._cluster.users:
            self._membership.forget(user_id)
        elif self._membership.refresh(user_id):
            for mailbox in self._mailboxes.of(user_id):
                with mailbox.working_on("drain"):
                    pass

    def _tell_their_node(self, user_id: str) -> list[str]:
        """Returns a warning if it did not answer. Every node also rereads its users by itself."""
        self.apply_here(user_id)
        cluster = self._cluster
        node_id = cluster.nodes.owner(user_id) if cluster else None
        if cluster is None or node_id in (None, cluster.node_id):
            return []
        member = cluster.refresh_members().get(node_id or "")
        if member is None or not member.is_live:
            return []  # Whichever node loads the user reads the change.
        path = f"/users/refresh?{urlencode({'user': user_id})}"
        with suppress(Unavailable), cluster.peers.ask(member, "POST", path):
            return []
        return [f"Their node, {node_id}, did not answer. If it runs, it follows within seconds."]
