"""Reading settings and changing config.toml, for the config tools and the command line."""

import difflib
import os
import re
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from pydantic import ValidationError

from index.errors import Forbidden, Invalid, NotFound
from mailpane.environment import PREFIX
from mailpane.settings import CONFIG_FILE, Settings, given_outside, load_settings, reason_of
from workers.ops.config import Changed

SECRETS = frozenset(name for name, field in Settings.model_fields.items() if not field.repr)
SET_BY_API = (
    "backfill_days",
    "download_mb_per_day",
    "log_format",
    "log_level",
    "poll_seconds",
    "project_quota_units_per_minute",
    "quota_prices",
    "quota_units_per_minute",
    "snapshot_seconds",
    "worker_threads",
)
"""Listed, so that a new setting is closed until someone decides otherwise."""

_CLIENT = ("google_client_id", "google_client_secret")
_USER_IN_URL = re.compile(r"(?<=://)[^/]*@")


class ConfigFile:
    """`running` is what a server read at its start. Only the command line is `trusted`."""

    def __init__(self, home: Path, running: Settings | None = None, trusted: bool = False) -> None:
        self.path = home / CONFIG_FILE
        self._running = running
        self._trusted = trusted

    def show(self) -> dict[str, Any]:
        values = load_settings().model_dump(mode="json", exclude=set(SECRETS))
        return {name: _shown(value) for name, value in values.items()}

    def get(self, key: str) -> tuple[str, Any]:
        name, call = _parse(key)
        if name in SECRETS:
            raise Forbidden(f"{name} is a secret, so it is never shown.")
        value = self.show()[name]
        return (f"{name}.{call}", _prices(value).get(call)) if call else (name, value)

    def awaiting_restart(self) -> list[str]:
        if self._running is None:
            return []
        saved = load_settings()
        return [name for name, value in self._running if getattr(saved, name) != value]

    def set(self, key: str, value: str) -> Changed:
        name, call = _parse(key)
        value = value.strip()
        self._permit(name, value)
        unset = value.lower() in ("", "null", "none")
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            document = self._read()
            spelling = next((one for one in document if _name_of(one) == name), name)
            wanted: Any = None if unset else value
            if call:
                prices = _checked(name, document.unwrap().get(spelling, {})) | {call: wanted}
                wanted = {k: v for k, v in prices.items() if v is not None} or None
            if wanted is None:
                document.pop(spelling, None)
            else:
                wanted = document[spelling] = _checked(name, wanted)
            self._write(tomlkit.dumps(document))
        if call:
            wanted = (wanted or {}).get(call)
        shown = None if name in SECRETS else _shown(wanted)
        return Changed(f"{name}.{call}" if call else name, shown, *self._effect(name))

    def _permit(self, name: str, value: str) -> None:
        if name == "home":
            raise Forbidden(f"{CONFIG_FILE} lies in that folder. Set {PREFIX}HOME instead.")
        # The debug log can quote mail.
        if not self._trusted and (name not in SET_BY_API or value.lower() == "debug"):
            raise Forbidden(
                f"This change to {name} needs `mailpane config set` on the server. The API sets "
                f"no URL, path, secret or guard, only {', '.join(SET_BY_API)} (but not to debug)."
            )

    def _effect(self, name: str) -> tuple[bool, str]:
        if name in given_outside():
            return False, (
                f"Saved, but {PREFIX}{name.upper()} in the environment or .env comes first. "
                "Remove it there, and restart."
            )
        try:
            saved = load_settings()
        except Invalid as error:
            return True, f"Saved, but Mailpane will not start yet. {error}"
        if self._running and getattr(saved, name) == getattr(self._running, name):
            return False, "Saved. The server already runs with this value."
        return True, "Saved. A running server needs a restart to use it."

    def _read(self) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(self.path.read_text("utf-8-sig") if self.path.exists() else "")
        except ValueError as error:
            raise Invalid(f"{self.path} is not valid TOML: {error}") from None

    def _write(self, text: str) -> None:
        draft = self.path.with_suffix(".new")
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)


def _name_of(typed: str) -> str:
    return re.sub(r"[\s.-]+", "_", typed.strip().lower()).removeprefix(PREFIX.lower())


def _parse(key: str) -> tuple[str, str | None]:
    """The setting, and for `quota_prices.messages.get` the call."""
    head, _, call = key.strip().partition(".")
    if call and _name_of(head) == "quota_prices":
        calls = {known.lower(): known for known in _prices({})}
        if call.lower() not in calls:
            raise NotFound(f"There is no call {call[:64]!r}. They are {', '.join(calls.values())}.")
        return "quota_prices", calls[call.lower()]
    name = _name_of(key)
    if name not in Settings.model_fields:
        close = difflib.get_close_matches(name[:64], Settings.model_fields)
        hint = (
            f"Did you mean {' or '.join(close)}?"
            if close
            else "docs/reference/settings.md lists them."
        )
        raise NotFound(f"There is no setting {key[:64]!r}. {hint}")
    return name, None


def _prices(own: dict[str, int]) -> dict[str, int]:
    from ingest.gmail.quota import PRICES

    return {**PRICES, **own}


def _checked(name: str, value: Any) -> Any:
    """The value as it is to be saved."""
    if name in _CLIENT:
        return value  # They are valid only as a pair, and one must be set first.
    settings = Settings.model_construct()
    try:
        Settings.__pydantic_validator__.validate_assignment(settings, name, value)
    except ValidationError as error:
        reason = reason_of(error)
        raise Invalid(f"The value for {name} is wrong: {reason}. Nothing was changed.") from None
    return settings.model_dump(mode="json", include={name})[name]


def _shown(value: Any) -> Any:
    return _USER_IN_URL.sub("...@", value) if isinstance(value, str) else value
