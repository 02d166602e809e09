"""Replacing a damaged message store by what can be saved of it."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from index.engine import Engine
from index.records import Origin, ParsedMail
from index.store.bodies import Bodies
from index.store.corruption import Corrupt
from index.store.files import BODIES, TABLES
from index.store.salvage import Known, salvage
from index.store.tables import Tables
from index.writer import LOST

SET_ASIDE = f"{BODIES}.damaged"
"""The damaged file is kept while it may hold imported mail that the new one lacks."""


def replace_message_store(
    folder: Path, engine: Engine, parse: Callable[[bytes], ParsedMail], *, has_imports: bool
) -> None:
    """For files that nothing has open. After a crash it is simply run again."""
    store, new = folder / BODIES, folder / "salvaged.sqlite"
    for leftover in folder.glob(f"{new.name}*"):
        leftover.unlink()
    with closing(Bodies(new)) as bodies:
        bodies.migrate()
        lost = salvage(store, bodies, _known(folder, engine) if has_imports else {}, parse)
        if lost:
            earlier = msgspec.json.decode(bodies.notes().get(LOST) or "{}")
            bodies.save_note(LOST, msgspec.json.encode(earlier | lost).decode())
    if lost and not (folder / SET_ASIDE).exists():
        os.link(store, folder / SET_ASIDE)
    for log in folder.glob(f"{BODIES}-*"):
        log.unlink()
    new.replace(store)


def _known(folder: Path, engine: Engine) -> dict[int, Known] | None:
    if (folder / TABLES).exists():
        with suppress(Corrupt), closing(Tables(engine, folder / TABLES)) as tables:
            sql = f"SELECT key, id, sender, origin != {Origin.GMAIL:d}, mirror FROM messages"
            return {key: Known(*facts) for key, *facts in tables.stream(sql)}
    return None
