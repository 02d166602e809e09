"""Deciding on the changes that a restore has held."""

from typing import Annotated

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, CamelArguments, Id
from workers.outbox.held import Decision, HeldChanges


class Resolve(CamelArguments):
    undo_id: Id = Field(description="Of a change whose state is `held` in get_triage_activity.")
    decision: Annotated[Decision, ANY_CASE]


class Resolved(Camel):
    applied: bool


@tool(Access.WRITE, toolset="settings", destructive=True)
def resolve_held_change(caller: Caller, request: Resolve, held: HeldChanges) -> Resolved:
    """Apply or dismiss a change that is held since a backup was restored. Ask the user which.

    Applying a `wake` keeps its snooze. Dismissing it leaves that mail archived.
    """
    result = Resolved(applied=request.decision == "apply")
    held.resolve(caller, [request.undo_id], request.decision, result.model_dump_json())
    return result
