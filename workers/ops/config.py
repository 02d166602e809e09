"""What a node may ask about its settings. `mailpane/` reads and writes them."""

from typing import Any, NamedTuple, Protocol


class Changed(NamedTuple):
    key: str
    value: Any
    needs_restart: bool
    note: str


class Config(Protocol):
    def show(self) -> dict[str, Any]:
        """Every setting but the secret ones, as it is saved."""

    def get(self, key: str) -> tuple[str, Any]:
        """The key's own spelling, and its value."""

    def set(self, key: str, value: str) -> Changed:
        """Refuses URLs, paths, secrets and guards."""

    def awaiting_restart(self) -> list[str]:
        """The settings that were changed after this process read them."""
