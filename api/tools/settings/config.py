"""The server's settings, for admins."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Arguments, Snake
from index.errors import Conflict
from workers.ops.config import Config


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool | dict | list) else value


class Key(Arguments):
    key: str = Field(max_length=200, description="Such as poll_seconds.")


class Assignment(Key):
    value: Annotated[str, BeforeValidator(_as_text)] = Field(
        max_length=4096, description="The text null restores the default."
    )


class Shown(Snake):
    config: dict[str, Any]
    awaiting_restart: list[str]


class Value(Snake):
    key: str
    value: Any


class Saved(Snake):
    key: str
    coerced_value: Any
    needs_restart: bool
    note: str


@tool(toolset="settings", admin=True)
def config_show(caller: Caller, request: Arguments, config: Config | None) -> Shown:
    """Show this server's settings without its secrets, and name those that await a restart."""
    config = _required(config)
    return Shown(config=config.show(), awaiting_restart=config.awaiting_restart())


@tool(toolset="settings", admin=True)
def config_get(caller: Caller, request: Key, config: Config | None) -> Value:
    """Show one of this server's settings. Secrets are refused."""
    key, value = _required(config).get(request.key)
    return Value(key=key, value=value)


@tool(Access.WRITE, toolset="settings", admin=True, on_mcp=False)
def config_set(caller: Caller, request: Assignment, config: Config | None) -> Saved:
    """Check a value and save it in this server's config file. No URL, path, secret or guard."""
    key, value, needs_restart, note = _required(config).set(request.key, request.value)
    return Saved(key=key, coerced_value=value, needs_restart=needs_restart, note=note)


def _required(config: Config | None) -> Config:
    if config is None:
        raise Conflict("This server reads no settings: it is a demo.")
    return config
