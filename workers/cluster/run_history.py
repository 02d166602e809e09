"""The runs that began in this data folder. A run is one holding of a lease by one process."""

import json
from collections.abc import Sequence
from pathlib import Path


class RunHistory:
    """Tells a restart, which may take over its old lease at once, from a copy of the folder."""

    def __init__(self, home: Path, node_id: str) -> None:
        self._path = home / "runs.json"
        self._holder = [node_id, home.stat().st_ino]

    def ended(self) -> list[str]:
        """The runs that are surely over, because only one process at a time holds a folder.

        If the file was copied from another folder, or names another node, they may be going on.
        """
        try:
            saved = json.loads(self._path.read_text())
        except (FileNotFoundError, ValueError):
            return []
        return list(saved["runs"]) if saved["holder"] in (None, self._holder) else []

    def save(self, runs: Sequence[str], *, has_stopped: bool = False) -> None:
        draft = self._path.with_suffix(".new")
        draft.write_text(
            json.dumps({"runs": runs, "holder": None if has_stopped else self._holder})
        )
        draft.replace(self._path)
