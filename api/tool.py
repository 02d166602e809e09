"""A tool is declared once. REST, MCP, `mailpane call` and the reference page all read this."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_type_hints

from pydantic import BaseModel

from index.state.idempotency import Claim

if TYPE_CHECKING:
    from workers.node import Node

Toolset = Literal["mail", "drafts", "curation", "pdf", "settings"]
Handler = TypeVar("Handler", bound=Callable[..., BaseModel])


class Access(StrEnum):
    READ = "read"
    LINK = "link"
    """Closed to read-only keys, but safe to repeat, so it needs no idempotency key."""
    WRITE = "write"


@dataclass(frozen=True)
class Caller:
    """Who is calling. Every tool reaches mail through `user_id` and nothing else."""

    node: "Node"
    user_id: str
    client: str
    """The name of the key or client, for the record of who did what."""
    claim: Claim | None = None
    """The idempotency key of a write. Record it in the transaction that makes the change."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    handler: Callable[[Caller, Any], BaseModel]
    request: type[BaseModel]
    result: type[BaseModel]
    access: Access
    toolset: Toolset
    destructive: bool
    app_only: bool
    text: Callable[[Any], str] | None
    """Renders the result for a model to read. Without it, MCP's text is the JSON."""
    fit: Callable[[Any, Any, int], Any] | None = None
    """Given the request, the result and a budget of JSON characters, cuts the result for a model.

    It returns the result itself to leave it whole, as when raw bytes were asked for. Without it,
    MCP cuts the longest list or string.
    """
    images: Callable[[Any], list[tuple[str, bytes]]] | None = None
    """The result's pictures, as MIME type and bytes, for MCP to send as image content."""


TOOLS: dict[str, Tool] = {}


def tool(
    access: Access = Access.READ,
    *,
    toolset: Toolset = "mail",
    destructive: bool = False,
    app_only: bool = False,
    text: Callable[[Any], str] | None = None,
    fit: Callable[[Any, Any, int], Any] | None = None,
    images: Callable[[Any], list[tuple[str, bytes]]] | None = None,
) -> Callable[[Handler], Handler]:
    """Declare `def name(caller: Caller, request: In) -> Out`. Its docstring is the description."""

    def declare(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        TOOLS[handler.__name__] = Tool(
            name=handler.__name__,
            description=inspect.cleandoc(handler.__doc__ or ""),
            handler=handler,
            request=hints["request"],
            result=hints["return"],
            access=access,
            toolset=toolset,
            destructive=destructive,
            app_only=app_only,
            text=text,
            fit=fit,
            images=images,
        )
        return handler

    return declare
