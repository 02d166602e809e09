"""Clearing one sender's newsletters out of the inbox."""

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.change.messages import MAX_MESSAGES, Changed, Item, TriageMessages, triage_messages
from api.tools.common.fields import CamelArguments, InboxName
from index.query.listings import newsletters_in_inbox
from workers.mail.coverage import opening


class ArchiveSender(CamelArguments):
    address: str = Field(max_length=1000, description="Exactly as list_senders gave it.")
    inbox: InboxName = None


@tool(Access.WRITE, destructive=True, app_only=True)
def inbox_view_archive_sender(caller: Caller, request: ArchiveSender) -> Changed:
    """Archive the newsletters from one address. Other mail from it, and VIP mail, stays."""
    # A search for from: would also take like addresses, and a list member's personal mail.
    mailboxes = opening(caller.node.mailboxes.of(caller.user_id, request.inbox)).readable()
    items = [
        Item(inbox_id=mailbox.id, message_id=id)
        for mailbox in mailboxes
        for id in newsletters_in_inbox(mailbox.index, request.address.strip().lower())
    ]
    return triage_messages(caller, TriageMessages(action="archive", items=items[:MAX_MESSAGES]))
