"""How a tool is described to a host, and which tools a host is offered."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import mcp_types as types

from api.access import scope_of
from api.mcp import schemas
from api.tool import Access, Tool
from api.views.bundle import quoted_names
from api.views.catalogue import BY_TOOL
from index.state.api_keys import covers

DEFAULT_TOOLS = """get_brief show_inbox triage gmail_curate_inbox search_mailbox gmail_get_thread
    get_messages get_attachment get_person gmail_get_focused_email list_senders list_labels
    list_inboxes list_pending get_triage_activity triage_messages undo_view_action create_label
    save_rule list_rules delete_rule unsubscribe gmail_compose gmail_reply_to_thread gmail_forward
    gmail_get_draft gmail_list_drafts gmail_update_draft gmail_discard_draft gmail_send
    update_triage_profile gmail_connect""".split()
"""One for each job, since a model chooses worse from a long list. The rest can still be called."""

_TITLES = {
    "attachment_link": "Get an attachment's download link",
    "config_get": "Get a server setting",
    "config_show": "Show server settings",
    "doctor": "Check the server",
    "get_attachment": "Read attachment",
    "get_message_html": "Get message as HTML",
    "gmail_compose": "Compose draft",
    "gmail_composer_confirm": "Confirm a send",
    "gmail_connect": "Connect Gmail",
    "gmail_curate_inbox": "Rank inbox",
    "gmail_disconnect": "Disconnect Gmail",
    "gmail_forward": "Draft a forward",
    "gmail_get_attachment": "Download attachment",
    "gmail_reply_to_thread": "Draft a reply",
    "gmail_send": "Send draft",
    "gmail_status": "Check Gmail connection",
    "gmail_watch_start": "Start Gmail push",
    "gmail_watch_stop": "Stop Gmail push",
    "inbox_get_curation": "Get saved verdicts",
    "inbox_save_curation": "Save verdicts",
    "inbox_search": "List threads to judge",
    "inbox_view_action": "Change selected messages",
    "inbox_view_archive_sender": "Archive a sender's newsletters",
    "inbox_view_focus": "Note the open thread",
    "inbox_view_page": "Load messages for the inbox",
    "inbox_view_thread": "Load a thread for the reader",
    "inbox_view_threads": "Load threads for the inbox",
    "pdf_edit": "Fill PDF",
    "pdf_export": "Attach PDF to draft",
    "pdf_open": "Open PDF",
    "pdf_read": "Read PDF",
    "pdf_request_signature": "Request signature",
    "pdf_signer_cancel": "Decline to sign",
    "pdf_signer_document": "Load a page to sign",
    "pdf_signer_sign": "Sign PDF",
    "undo_view_action": "Undo",
    "webhook_list": "List webhooks",
}
"""The titles of the tools whose names do not read well as words."""

_OPEN_WORLD = frozenset({"unsubscribe", "get_message_html", "gmail_composer_confirm"})
"""With those that send, the tools that reach beyond the user's own account: to a mailing list, to
the sites that hold a message's images, or to a recipient."""


class Listing:
    """The tool list, which differs by scope, by toolsets and by whether the host shows views."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = [tool for tool in tools.values() if tool.on_mcp]
        self._tools.sort(key=lambda tool: tool.name != DEFAULT_TOOLS[0])
        self._listed = {tool.name: _describe(tool) for tool in self._tools}
        self._for_views = {
            tool.name: self._listed[tool.name].model_copy(
                update={"meta": _meta(tool, for_model=False)}
            )
            for tool in self._tools
            if tool.app_only or tool.name in quoted_names()
        }

    def input_schema(self, name: str) -> dict[str, Any] | None:
        return self._listed[name].input_schema if name in self._listed else None

    def offered(
        self, scopes: Sequence[str], toolsets: Collection[str], shows_views: bool
    ) -> list[types.Tool]:
        """With no toolsets, the default list. What views call is added, hidden from the model."""
        offered = []
        for tool in self._tools:
            if not covers(scopes, scope_of(tool)):
                continue
            is_wanted = tool.toolset in toolsets if toolsets else tool.name in DEFAULT_TOOLS
            if is_wanted and not tool.app_only:
                offered.append(self._listed[tool.name])
            elif shows_views and tool.name in self._for_views:
                offered.append(self._for_views[tool.name])
        return offered


def _describe(tool: Tool) -> types.Tool:
    words = tool.name.removeprefix("gmail_").replace("_", " ").capitalize()
    title = _TITLES.get(tool.name, words)
    return types.Tool(
        name=tool.name,
        title=title,
        description=tool.description,
        input_schema=schemas.input_schema(tool),
        output_schema=schemas.output_schema(tool),
        annotations=types.ToolAnnotations(
            title=title,
            read_only_hint=tool.access is Access.READ,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.access is not Access.WRITE,
            open_world_hint=tool.sends or tool.name in _OPEN_WORLD,
        ),
        _meta=_meta(tool, for_model=True),
    )


def _meta(tool: Tool, for_model: bool) -> dict[str, Any] | None:
    ui: dict[str, Any] = {} if for_model else {"visibility": ["app"]}
    if view := BY_TOOL.get(tool.name):
        ui["resourceUri"] = view.uri
    return {"ui": ui} if ui else None
