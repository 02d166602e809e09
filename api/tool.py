"""A tool is declared once. REST, MCP, `mailpane call` and the reference page all read this."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import BaseModel

from index.errors import Refusal
from workers.outbox.requester import Requester

Toolset = Literal["mail", "drafts", "curation", "pdf", "settings"]
Handler = TypeVar("Handler", bound=Callable[..., BaseModel])


class Access(StrEnum):
    READ = "read"
    LINK = "link"
    """Closed to read-only keys, but safe to repeat, so it needs no idempotency key."""
    WRITE = "write"


class Question(Refusal):
    """Raised to put a form to the person, when `Host.can_ask`.

    The tool is then called again from the start, with `Host.answer`, so it must do nothing before
    this that it cannot repeat. `about` comes back with the answer, to tie the two together.
    """

    def __init__(self, message: str, fields: dict[str, dict[str, Any]], about: str) -> None:
        super().__init__(message)
        self.fields = fields
        self.about = about


@dataclass(frozen=True)
class Answer:
    about: str
    values: dict[str, Any] | None
    """As the client sent them, unchecked. None if the person declined or closed the form."""


@dataclass(frozen=True)
class Host:
    """The MCP client that a call came through."""

    shows_views: bool
    can_ask: bool
    answer: Answer | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    """What a tool puts here goes into the result's `_meta`, which is for views and not for the
    model. It is not stored, so a replay lacks it."""


@dataclass(frozen=True, kw_only=True)
class Caller(Requester):
    """Who is calling. Every tool reaches mail through `user_id` and nothing else."""

    host: Host | None = None
    """None on REST."""
    key_id: int | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    handler: Callable[..., BaseModel]
    request: type[BaseModel]
    result: type[BaseModel]
    services: dict[str, type]
    """The class of each parameter after `request`, by its name."""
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
    admin: bool = False
    """It needs an admin key."""
    sends: bool = False
    """It is closed to keys that may do everything but sending."""
    on_mcp: bool = True
    """False for what hostile mail must not be able to steer a model into."""
    images: Callable[[Any], list[tuple[str, bytes]]] | None = None
    """The result's pictures, as MIME type and bytes, for MCP to send as image content."""
    without_images: Callable[[Any], Any] | None = None
    """The rest of the result, where its JSON holds the pictures that MCP sends apart."""


TOOLS: dict[str, Tool] = {}


def json_size(value: Any) -> int:
    """The characters that a result, or a part of one, takes of a model's budget."""
    data = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    return len(json.dumps(data, ensure_ascii=False))


def tool(
    access: Access = Access.READ,
    *,
    toolset: Toolset = "mail",
    destructive: bool = False,
    app_only: bool = False,
    admin: bool = False,
    sends: bool = False,
    on_mcp: bool = True,
    text: Callable[[Any], str] | None = None,
    fit: Callable[[Any, Any, int], Any] | None = None,
    images: Callable[[Any], list[tuple[str, bytes]]] | None = None,
    without_images: Callable[[Any], Any] | None = None,
) -> Callable[[Handler], Handler]:
    """Declare `def name(caller: Caller, request: In, ...) -> Out`.

    Its docstring is the description. Each parameter after `request` is a service, which the
    runner passes in by its annotated class.
    """

    def declare(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        service_names = list(inspect.signature(handler).parameters)[2:]
        TOOLS[handler.__name__] = Tool(
            name=handler.__name__,
            description=inspect.cleandoc(handler.__doc__ or ""),
            handler=handler,
            request=hints["request"],
            result=hints["return"],
            services={name: hints[name] for name in service_names},
            access=access,
            toolset=toolset,
            destructive=destructive,
            app_only=app_only,
            admin=admin,
            sends=sends,
            on_mcp=on_mcp,
            text=text,
            fit=fit,
            images=images,
            without_images=without_images,
        )
        return handler

    return declare
