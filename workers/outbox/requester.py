"""Who asked for a change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from index.state.idempotency import Claim

if TYPE_CHECKING:
    from workers.node import Node


class Requester(Protocol):
    @property
    def node(self) -> "Node": ...

    @property
    def user_id(self) -> str: ...

    @property
    def client(self) -> str: ...

    @property
    def actor(self) -> str: ...

    @property
    def scopes(self) -> Sequence[str]: ...

    @property
    def claim(self) -> Claim | None: ...
