"""The views as MCP resources. There are no other resources, and no templates."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.apps import APP_MIME_TYPE
from mcp.shared.exceptions import MCPError

from api.views.bundle import document
from api.views.catalogue import BY_URI, VIEWS

_META = {"ui": {"prefersBorder": True}}
"""It names no domain, so the host's strictest policy holds."""
_RELEASE = version("mailpane")


async def list_resources(_context: Any, _params: Any) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(
                uri=view.uri,
                name=view.name,
                title=view.title,
                description=f"The view of {', '.join(view.tools)}.",
                mime_type=APP_MIME_TYPE,
                _meta=_META,
            )
            for view in VIEWS
        ]
    )


def read_view(public_url: str, uri: str) -> types.ReadResourceResult:
    if not (view := BY_URI.get(uri)):
        message = f"There is no resource {uri[:200]!r}."
        raise MCPError(code=types.INVALID_PARAMS, message=message, data={"uri": uri})
    html = document(view, {"release": _RELEASE, "publicUrl": public_url})
    return types.ReadResourceResult(
        contents=[
            types.TextResourceContents(
                uri=view.uri, mime_type=APP_MIME_TYPE, text=html, _meta=_META
            )
        ]
    )


async def list_templates(_context: Any, _params: Any) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])
