"""The badge that shows an inbox's health, alike on every page."""

from workers.mail.inbox_health import HealthState

_BADGES = {
    "unreadable": ("Unreadable", "bad"),
    "needs_reconnect": ("Needs reconnecting", "bad"),
    "failing": ("Sync failing", "bad"),
    "syncing": ("Syncing", "busy"),
    "ready": ("Connected", "good"),
    "suspended": ("Suspended", "warn"),
}
_OF_AN_IMPORT = _BADGES | {
    "failing": ("Incomplete", "bad"),
    "syncing": ("Importing", "busy"),
    "ready": ("Imported", ""),
}


def health_badge(state: HealthState, is_import: bool) -> tuple[str, str]:
    """Its words, and its CSS class."""
    return (_OF_AN_IMPORT if is_import else _BADGES)[state]
