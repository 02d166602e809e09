"""Clearing one sender's newsletters out of the inbox."""

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.change.messages import Changed, committed
from api.tools.common.fields import CamelArguments, InboxName
from workers.outbox.triage import Triage


class ArchiveSender(CamelArguments):
    address: str = Field(max_length=1000, description="Exactly as list_senders gave it.")
    inbox: InboxName = None


@tool(Access.WRITE, destructive=True, app_only=True)
def inbox_view_archive_sender(caller: Caller, request: ArchiveSender, triage: Triage) -> Changed:
    """Archive the newsletters from one address. Other mail from it, and VIP mail, stays."""
    return committed(triage.newsletters(caller, request.inbox, request.address))
