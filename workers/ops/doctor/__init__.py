"""Checks of a node, each with what to do about it. None shows mail."""

import logging
from collections.abc import Callable, Mapping

from index.errors import Refusal
from ingest.provider import ProviderError
from workers.ops.doctor import google, indexes, limits, stores, sync
from workers.ops.doctor.finding import Finding
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

CHECKS: dict[str, Callable[..., Finding]] = {
    "settings": stores.settings,
    "oauth_client": google.oauth_client,
    "grants": google.grants,
    "sync": sync.sync,
    "limits": limits.limits,
    "watches": google.watches,
    "pubsub": google.pubsub,
    "database": stores.database,
    "redis": stores.redis,
    "disk": stores.disk,
    "index": indexes.indexes,
    "outbox": stores.outbox,
}
"""Each names the services that it needs in its signature."""


class Doctor:
    """Runs the checks by name, and the repairs that they offer."""

    def __init__(self, checks: Mapping[str, Callable[[], Finding]]) -> None:
        self._checks = checks

    def examine(self) -> dict[str, Finding]:
        return {name: self.check(name) for name in self._checks}

    def repair(self) -> dict[str, Finding]:
        """The findings after the repairs."""
        findings = self.examine()
        for name, before in findings.items():
            if not before.fixes:
                continue
            errors = []
            for fix in before.fixes:
                try:
                    fix()
                except Exception as error:
                    errors.append(f"The repair failed: {_words_for(error)}")
            after = self.check(name)
            repaired = [f"Repaired: {before.message}"] if after.status == "pass" else []
            lines = [*(errors[:1] or repaired), after.detail]
            findings[name] = after._replace(detail="\n".join(filter(None, lines)))
        return findings

    def check(self, name: str) -> Finding:
        try:
            return self._checks[name]()
        except Exception as error:
            return Finding("fail", "This check could not be made.", _words_for(error))


def _words_for(error: Exception) -> str:
    if isinstance(error, Refusal | ProviderError):
        return str(error)
    log.error("Doctor failed: %s", type_and_place(error))
    return f"Internal error ({type(error).__name__}). The log has its place."
