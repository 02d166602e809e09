"""The signatures that a PDF already has, and which changes each one permits."""

from dataclasses import dataclass
from enum import IntEnum

from index.errors import Conflict
from workers.pdf.form import Form, FormField
from workers.pdf.objects import Dictionary, dictionaries, entry, members, text, whole


class Modification(IntEnum):
    """By the least DocMDP permission that allows it."""

    FILL = 2
    COMMENT = 3
    NEW_FIELD = 4
    """Validators differ on a new visible signature field after a certification."""
    OTHER = 5


@dataclass(frozen=True)
class Signature:
    name: str
    permits: int
    locks: list[Dictionary]

    def forbids(self, change: Modification, field_name: str | None = None) -> bool:
        if change > self.permits:
            return True
        return field_name is not None and any(_covers(lock, field_name) for lock in self.locks)


def signatures(form: Form) -> list[Signature]:
    return [_read(field) for field in form.fields.values() if field.is_signed]


def require_consent(broken: list[str], may_invalidate: bool) -> None:
    if broken and not may_invalidate:
        raise Conflict(
            f"This change would invalidate the signature in {', '.join(map(repr, broken))}, which "
            "does not permit it. If the user accepts that, repeat it with "
            "acknowledge_signature_invalidation=true."
        )


def _read(field: FormField) -> Signature:
    permits = int(Modification.NEW_FIELD)
    locks = [lock] if (lock := entry(field.nodes[0], "/Lock")) else []
    for reference in dictionaries(entry(field.entries["/V"], "/Reference")):
        method, terms = entry(reference, "/TransformMethod"), entry(reference, "/TransformParams")
        if method == "/DocMDP":
            permits = min(permits, whole(entry(terms, "/P")) or Modification.FILL)
        elif method == "/FieldMDP":
            locks.append(terms)
    permits = min([permits, *(whole(entry(lock, "/P")) or permits for lock in locks)])
    return Signature(field.name, permits, locks)


def _covers(lock: Dictionary, name: str) -> bool:
    listed = any(f"{name}.".startswith(f"{text(n)}.") for n in members(entry(lock, "/Fields")))
    action = text(entry(lock, "/Action"))
    return {"/All": True, "/Include": listed, "/Exclude": not listed}.get(action, False)
