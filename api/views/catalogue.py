"""The views that an MCP host can show, and the tools that open each."""

from typing import NamedTuple


class View(NamedTuple):
    name: str
    title: str
    entry: str
    """The module in client/ that starts it."""
    tools: tuple[str, ...]

    @property
    def uri(self) -> str:
        return f"ui://mailpane/{self.name}"


_DRAFTING = (
    *("gmail_compose", "gmail_reply_to_thread", "gmail_forward", "gmail_update_draft"),
    "pdf_export",
)
VIEWS = (
    View("brief", "Brief", "inbox/main.js", ("get_brief",)),
    View("inbox", "Inbox", "inbox/main.js", ("show_inbox",)),
    View("ranked", "Ranked inbox", "inbox/main.js", ("gmail_curate_inbox",)),
    View("triage", "Triage", "inbox/main.js", ("triage",)),
    View("composer", "Draft", "composer/main.js", _DRAFTING),
    View("signer", "Sign a document", "signer/main.js", ("pdf_request_signature",)),
    View("settings", "Settings", "settings/main.js", ("webhook_settings",)),
)
BY_NAME = {view.name: view for view in VIEWS}
BY_URI = {view.uri: view for view in VIEWS}
BY_TOOL = {tool: view for view in VIEWS for tool in view.tools}
