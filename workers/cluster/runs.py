"""The runs that began in this data folder, which tell a restart from a copy of the folder."""

import json
from collections.abc import Sequence
from pathlib import Path


class Runs:
    def __init__(self, home: Path, node_id: str) -> None:
        self._path = home / "runs.json"
        self._holder = [node_id, home.stat().st_ino]

    def ended(self) -> list[str]:
        """One process at a time holds a folder, so its earlier runs are over.

        But a run that was going on in another folder, or under another name, may still be.
        """
        try:
            noted = json.loads(self._path.read_text())
        except (FileNotFoundError, ValueError):
            return []
        return list(noted["runs"]) if noted["holder"] in (None, self._holder) else []

    def note(self, runs: Sequence[str], *, has_stopped: bool = False) -> None:
        draft = self._path.with_suffix(".new")
        draft.write_text(
            json.dumps({"runs": runs, "holder": None if has_stopped else self._holder})
        )
        draft.replace(self._path)
