"""Who asked for a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from index.state.idempotency import Claim

if TYPE_CHECKING:
    from workers.node import Node


class OldRequester(Protocol):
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


@dataclass(frozen=True, kw_only=True)
class Requester:
    """Whoever asks for a change: a tool's caller, a signed-in page or a rule."""

    user_id: str
    client: str
    """The name of the key, app or rule, for the record of who did what."""
    actor: str = ""
    """Tells this key, app or browser from the user's others, as `client` cannot."""
    scopes: Sequence[str] = ()
    claim: Claim | None = None
    """The idempotency key of a write. Record it in the transaction that makes the change."""
