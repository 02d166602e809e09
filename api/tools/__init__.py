"""The tools. Importing a module here declares its tools; docs/tools.md lists them."""

from api.tools import (  # noqa: F401
    accounts,
    attachments,
    changes,
    composing,
    curation,
    drafts,
    editing,
    inbox,
    inboxes,
    messages,
    profile,
    ranking,
    search,
    senders,
    sending,
    thread_changes,
    threads,
    triage,
)
