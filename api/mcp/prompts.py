"""Prompts for the usual jobs, which a host offers as commands."""

from typing import Any, NamedTuple

import mcp_types as types
from mcp.shared.exceptions import MCPError


class Prompt(NamedTuple):
    title: str
    text: str
    argument: str | None = None
    """The one thing that it needs to be told, which `text` names in braces."""


PROMPTS = {
    "morning_brief": Prompt(
        "Morning brief",
        "Call get_brief. Tell me, most pressing first, what I owe and to whom, what is due, what I "
        "have promised and what I am waiting for, with any dates. Offer to draft replies or set "
        "follow-ups, but change and send nothing until I say so.",
    ),
    "clean_up": Prompt(
        "Clean up my inbox",
        "Help me clear my inbox. Look at list_senders, and preview archiving old mail by calling "
        "triage_messages with dryRun and the query `older_than:30d -is:owed -is:starred`. Show me "
        "the breakdown, and propose rules and senders to unsubscribe from. Act on what I confirm.",
    ),
    "prepare_meeting": Prompt(
        "Prepare for a meeting",
        "I am meeting {person}. Call get_person, and read the open and recent messages with "
        "get_messages. Tell me what is open between us, who promised what, and what to raise.",
        "person",
    ),
}


async def list_prompts(_context: Any, _params: Any) -> types.ListPromptsResult:
    return types.ListPromptsResult(
        prompts=[
            types.Prompt(
                name=name,
                title=one.title,
                description=f"{one.title}.",
                arguments=[types.PromptArgument(name=one.argument, required=True)]
                if one.argument
                else [],
            )
            for name, one in PROMPTS.items()
        ]
    )


async def get_prompt(_context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    prompt, given = PROMPTS.get(params.name), params.arguments or {}
    if prompt is None:
        raise MCPError(code=types.INVALID_PARAMS, message=f"Choose from: {', '.join(PROMPTS)}.")
    if prompt.argument and not given.get(prompt.argument, "").strip():
        raise MCPError(code=types.INVALID_PARAMS, message=f"It needs `{prompt.argument}`.")
    content = types.TextContent(text=prompt.text.format_map(given))
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])
