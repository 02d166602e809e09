"""Exporting inboxes for dashboards: into a folder, or as a zip file to download."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO
from zipfile import ZipFile

import duckdb

from index.clock import Clock
from index.errors import Unavailable
from index.export import Source, export
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, no_inbox
from workers.options import NodeOptions


@dataclass(frozen=True)
class Exports:
    mailboxes: Mailboxes
    options: NodeOptions
    clock: Clock

    def to_folder(self, mailboxes: Iterable[Mailbox], folder: Path) -> dict[str, int]:
        """Returns each table's number of rows."""
        sources = (
            Source(one.inbox, one.index, one.outbox.all_of(one.id), one.schedule.snoozed)
            for one in mailboxes
        )
        return export(sources, folder, self.clock())

    def zipped(self, user_id: str, inbox: str | None) -> IO[bytes]:
        """One user's export, in a nameless file that goes when the caller closes it."""
        if not (mailboxes := self.mailboxes.of(user_id, inbox)):
            raise no_inbox()
        scratch = self.options.home / "scratch"
        try:
            scratch.mkdir(mode=0o700, exist_ok=True)
            with TemporaryDirectory(dir=scratch) as folder:
                self.to_folder(mailboxes, Path(folder))
                packed = TemporaryFile(dir=scratch)  # noqa: SIM115
                with ZipFile(packed, "w") as archive:
                    for file in sorted(Path(folder).iterdir()):
                        archive.write(file, file.name)
        except (OSError, duckdb.IOException):
            raise Unavailable(
                "The export cannot be written. The server's disk may be full."
            ) from None
        return packed
