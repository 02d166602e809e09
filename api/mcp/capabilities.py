"""What a host can do: show views, and put a form to the person."""

from contextlib import suppress
from typing import Any

import mcp_types as types
from cachetools import LRUCache
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from pydantic import ValidationError
from starlette.requests import Request

MAX_HOSTS = 10_000
_ON_EACH_CALL = "io.modelcontextprotocol/clientCapabilities"

Context = ServerRequestContext[Any, Request]


def has_apps(capabilities: types.ClientCapabilities | None) -> bool:
    extensions = capabilities.extensions if capabilities else None
    mime_types = (extensions or {}).get(EXTENSION_ID, {}).get("mimeTypes")
    return isinstance(mime_types, list) and APP_MIME_TYPE in mime_types


def has_forms(capabilities: types.ClientCapabilities | None) -> bool:
    modes = capabilities.elicitation if capabilities else None
    # Naming no mode means forms, which was the only mode at first.
    return modes is not None and (modes.form is not None or modes.url is None)


class ViewHosts:
    """Knows which hosts show views.

    Some declare Apps only on a call, and some never do but read a view and draw it. These are
    remembered, and told to list the tools again, as a host may refuse a view's call to a tool that
    it has not seen listed. One that is forgotten is known again by the next view that it opens.
    """

    def __init__(self) -> None:
        self._seen = LRUCache[tuple[str, str, str], bool](MAX_HOSTS)

    async def shows_views(self, context: Context) -> bool:
        if has_apps(context.session.client_capabilities):
            return True
        with suppress(ValidationError):
            declared = (context.params or {}).get("_meta") or {}
            if has_apps(types.ClientCapabilities.model_validate(declared.get(_ON_EACH_CALL, {}))):
                await self.remember(context)
        return self._seen.get(_host(context), False)

    async def remember(self, context: Context) -> None:
        host = _host(context)
        if host in self._seen or has_apps(context.session.client_capabilities):
            return
        self._seen[host] = True
        # Without a session, a tool list is never cached, so there is nothing to tell.
        if _session_id(context):
            changed = types.ToolListChangedNotification()
            await context.session.send_notification(changed, context.request_id)


def _host(context: Context) -> tuple[str, str, str]:
    assert context.request is not None
    principal, hello = context.request.scope["principal"], context.session.client_params
    name = _session_id(context) or (hello.client_info.name if hello else "")
    return principal.user_id, principal.actor, name[:300]


def _session_id(context: Context) -> str:
    assert context.request is not None
    return context.request.headers.get(MCP_SESSION_ID_HEADER, "")
