"""The data folder. One process owns it, and leaves a note that tells the others how to reach it."""

import json
import os
import secrets
import shutil
import stat
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from index.errors import Invalid

BALLAST_BYTES = 4 << 20

Role = Literal["server", "mcp", "command"]
"""A server keeps the folder. The others give it up to one, and a command runs no workers."""


@dataclass(frozen=True)
class Owner:
    url: str
    token: str = field(repr=False)
    role: Role
    pid: int


class Folder:
    def __init__(self, home: Path) -> None:
        self.home = home
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            mode = home.stat().st_mode
            if mode & stat.S_ISVTX:
                raise Invalid(f"{home} is shared by all users. Set MAILPANE_HOME to a new folder.")
            if mode & 0o077:
                home.chmod(0o700)
        except OSError as error:
            raise Invalid(
                f"The data folder {home} cannot be used: {error.strerror}. "
                "MAILPANE_HOME names another."
            ) from None
        self._note = home / "owner.json"
        self._ownership = FileLock(home / "owner.lock", mode=0o600, thread_local=False)

    def turn(self) -> FileLock:
        """Held while finding or becoming the owner.

        A new owner publishes before its turn ends, so whoever has the turn never reads the note
        of a process that was killed.
        """
        return FileLock(self.home / "turn.lock", mode=0o600, poll_interval=0.005)

    def take(self) -> bool:
        if self._ownership.is_locked:
            return False
        try:
            self._ownership.acquire(timeout=0)
        except Timeout:
            return False
        self.withdraw()
        self._keep_ballast()
        return True

    def _keep_ballast(self) -> None:
        """Even reading needs a little room, so some is kept aside for a start on a full disk."""
        ballast, free = self.home / "ballast", shutil.disk_usage(self.home).free
        if free < BALLAST_BYTES:
            ballast.unlink(missing_ok=True)
        elif free > 4 * BALLAST_BYTES and not ballast.exists():
            ballast.write_bytes(os.urandom(BALLAST_BYTES))  # Zeros could be compressed away.

    def release(self) -> None:
        self.withdraw()
        self._ownership.release()

    def publish(self, owner: Owner) -> None:
        _write_private(self._note, json.dumps(asdict(owner)))

    def withdraw(self) -> None:
        self._note.unlink(missing_ok=True)

    def owner(self) -> Owner | None:
        """None while the owner is closing."""
        try:
            return Owner(**json.loads(self._note.read_bytes()))
        except FileNotFoundError:
            return None

    def secret_key(self) -> str:
        """Made on first use. Only the owner may ask."""
        path = self.home / "secret.key"
        if not path.exists():
            _write_private(path, secrets.token_urlsafe(48) + "\n", durable=True)
        if secret := path.read_text().strip():
            return secret
        raise Invalid(f"{path} is empty. Restore it, or delete it and link your accounts again.")


def _write_private(path: Path, text: str, durable: bool = False) -> None:
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)
