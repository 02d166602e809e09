"""Asking every other node the same question."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import msgspec

from index.errors import Unavailable
from index.state.nodes import Member
from workers.cluster.cluster import Cluster

Answer = TypeVar("Answer")


def from_others(
    cluster: Cluster | None, path: str, shape: type[Answer]
) -> tuple[list[Answer], list[str]]:
    """The other nodes' answers, and the ids of the nodes that have users and gave none."""
    if cluster is None:
        return [], []

    def ask(member: Member) -> Answer | None:
        with suppress(Unavailable, msgspec.DecodeError):
            if member.is_live:
                with cluster.peers.ask(member, "GET", path) as response:
                    return msgspec.json.decode(response.content, type=shape)
        return None

    members = [one for one in cluster.members.values() if one.id != cluster.node_id]
    members = [one for one in members if one.users or (one.is_live and one.takes_users)]
    with ThreadPoolExecutor(32, "broadcast") as threads:
        answers = dict(zip(members, threads.map(ask, members), strict=True))
    silent = [member.id for member, answer in answers.items() if answer is None]
    return [answer for answer in answers.values() if answer is not None], silent
