"""Checks of a node, each with what to do about it. None shows mail."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from index.errors import Refusal
from ingest.gmail.errors import GmailError
from workers.jobs.queue import type_and_place
from workers.ops.doctor import google, indexes, limits, stores
from workers.ops.doctor.finding import Finding

if TYPE_CHECKING:
    from workers.node import Node

log = logging.getLogger(__name__)

CHECKS: dict[str, Callable[["Node"], Finding]] = {
    "settings": stores.settings,
    "oauth_client": google.oauth_client,
    "grants": google.grants,
    "limits": limits.limits,
    "watches": google.watches,
    "pubsub": google.pubsub,
    "database": stores.database,
    "redis": stores.redis,
    "disk": stores.disk,
    "index": indexes.indexes,
    "outbox": stores.outbox,
}


def examine(node: "Node") -> dict[str, Finding]:
    return {name: _run(name, node) for name in CHECKS}


def repair(node: "Node") -> dict[str, Finding]:
    """The findings after the repairs."""
    findings = examine(node)
    for name, before in findings.items():
        if not before.fixes:
            continue
        errors = []
        for fix in before.fixes:
            try:
                fix()
            except Exception as error:
                errors.append(f"The repair failed: {_words_for(error)}")
        after = _run(name, node)
        notes = errors[:1] or ([f"Repaired: {before.message}"] if after.status == "pass" else [])
        findings[name] = after._replace(detail="\n".join(filter(None, [*notes, after.detail])))
    return findings


def _run(name: str, node: "Node") -> Finding:
    try:
        return CHECKS[name](node)
    except Exception as error:
        return Finding("fail", "This check could not be made.", _words_for(error))


def _words_for(error: Exception) -> str:
    if isinstance(error, Refusal | GmailError):
        return str(error)
    log.error("Doctor failed: %s", type_and_place(error))
    return f"Internal error ({type(error).__name__}). The log has its place."
