"""Making a label."""

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Camel, CamelArguments, InboxName
from workers.mail.labels import LabelMaker


class CreateLabel(CamelArguments):
    name: str = Field(max_length=1_000, description="A / nests it, as in Clients/Acme.")
    inbox: InboxName = None


class CreatedLabel(Camel):
    id: str
    name: str


@tool(Access.WRITE)
def create_label(caller: Caller, request: CreateLabel, labels: LabelMaker) -> CreatedLabel:
    """Make a label, or get the one of this name."""
    label = labels.create(caller.user_id, request.inbox, request.name)
    return CreatedLabel(id=label.id, name=label.name)
