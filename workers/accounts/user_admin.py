"""Listing, suspending, restoring and deleting users, from any node. No result holds their mail."""

from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from index.errors import Conflict, Unavailable
from index.state.users import User
from ingest.gmail.identity import Person
from workers.accounts import allow_list
from workers.accounts.delete_account import delete_account, deletion_preview
from workers.accounts.disconnect import WorkWouldBeLost

if TYPE_CHECKING:
    from workers.node import Node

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


def list_users(node: "Node") -> list[UserEntry]:
    inboxes: dict[str, int] = defaultdict(int)
    for inbox in node.inboxes.all():
        inboxes[inbox.user_id] += 1

    def entry(user: User) -> UserEntry:
        is_listed = allow_list.is_listed(node.options, user)
        return UserEntry(
            user.id,
            user.address,
            "suspended" if user.suspended_at else "active" if is_listed else "unlisted",
            allow_list.is_admin(node.options, user),
            inboxes[user.id],
            user.created_at,
            user.google_sign_in_at,
        )

    return [entry(user) for user in node.users.all()]


def sign_in(node: "Node", person: Person) -> str:
    """The id of the person's user. Their address may have changed, and with it who is listed."""
    user_id, former_holder = node.membership.sign_in(person)
    for changed in filter(None, (former_holder, user_id)):
        _tell_their_node(node, changed)
    return user_id


def suspend(node: "Node", user: User) -> list[str]:
    node.membership.suspend(user)
    done = f"{user.id} is suspended. Nothing is synced or sent for them, and nothing is deleted."
    return [done, *_tell_their_node(node, user.id)]


def restore(node: "Node", user: User) -> list[str]:
    held = node.membership.restore(user)
    lines = [f"{user.id} is active."]
    if not allow_list.is_listed(node.options, user):
        remedy = f"Add {user.address} to MAILPANE_ALLOWED_USERS, and restart."
        if user.address is None:
            remedy = "Their address has passed to someone else: they must sign in with a new one."
        lines = [f"{user.id} stays suspended, because they are not on the list. {remedy}"]
    if held:
        lines.append(f"Sends whose time had passed are held for them to review: {held:,}.")
    return lines + _tell_their_node(node, user.id)


def delete(node: "Node", user: User, step: Deletion) -> DeletionReport:
    """Preview or make the deletion, on the node that holds the user's files."""
    cluster = node.cluster
    if cluster and (member := cluster.owner(user.id)):
        path = f"/users/delete?{urlencode({'user': user.id, 'step': step})}"
        with cluster.peers.ask(member, "POST", path, seconds=DELETING_SECONDS) as answer:
            report = msgspec.json.decode(answer.content, type=DeletionReport)
    else:
        report = delete_here(node, user.id, step)
    node.membership.forget(user.id)
    if user.address and allow_list.is_listed(node.options, user) and not report.is_refused:
        report.lines.append(
            f"{user.address} is still on the list, so they can sign in again to an empty account. "
            "A suspended account keeps them out."
        )
    return report


def delete_here(node: "Node", user_id: str, step: Deletion) -> DeletionReport:
    cluster = node.cluster
    if cluster and (cluster.owner(user_id) or not cluster.users.enter(user_id)):
        raise Conflict("This user is moving to another node. Try again.")
    try:
        if step == "preview":
            return DeletionReport(deletion_preview(node, user_id))
        return DeletionReport(delete_account(node, user_id, force=step == "force"))
    except WorkWouldBeLost as refusal:
        return DeletionReport([str(refusal)], is_refused=True)
    finally:
        node.membership.forget(user_id)
        if cluster:
            cluster.users.leave(user_id)
            cluster.unload_unless_owned(user_id)


def apply_here(node: "Node", user_id: str) -> None:
    """When this returns, no send of a suspended user is on its way."""
    if node.cluster and user_id not in node.cluster.users:
        node.membership.forget(user_id)
    elif node.membership.refresh(user_id):
        for mailbox in node.mailboxes.of(user_id):
            with mailbox.working["drain"]:
                pass


def _tell_their_node(node: "Node", user_id: str) -> list[str]:
    """Returns a warning if it did not answer. Every node also rereads its users by itself."""
    apply_here(node, user_id)
    cluster = node.cluster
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
