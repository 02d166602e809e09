"""Where a server with folders keeps each message, and which Message-IDs belong to which thread.

Both can be listed from the server again. They are in DuckDB so as to commit with the labels.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import msgspec

from index.records import Origin
from index.results import Location, ThreadName
from index.store.tables import Cursor, among_sql, append

NOWHERE = ""
"""The folder of a message whose last copy has gone."""
_AMONG = """IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""


class LocationQueries:
    """Reads the locations, as committed or inside a transaction."""

    def __init__(self, rows: Callable[[str, Sequence[Any]], list[Any]]) -> None:
        self._rows = rows

    def of(self, ids: Iterable[str]) -> dict[str, list[Location]]:
        """The locations of those of these messages that have any, `NOWHERE` included."""
        found: dict[str, list[Location]] = {}
        for one in self._where(f"id {_AMONG} AND id != '' ORDER BY folder, uid", _json(ids)):
            found.setdefault(one.id, []).append(one)
        return found

    def at(self, folder: str, uids: Iterable[int]) -> list[Location]:
        return self._where(f"folder = ? AND {among_sql('uid', uids)}", folder)

    def in_folders(self, folders: Iterable[str], since_ms: int = 0) -> list[Location]:
        """Those whose headers have been read, in the order of their arrival in each folder."""
        test = f"folder {_AMONG} AND id != '' AND received_ms >= ? ORDER BY folder, uid"
        return self._where(test, _json(folders), since_ms)

    def named(self, name: str) -> list[Location]:
        return self._where("name = ? ORDER BY folder, uid", name)

    def flags(self, folder: str, lowest: int = 0, highest: int = 2**62) -> dict[int, int]:
        sql = "SELECT uid, flags FROM locations WHERE folder = ? AND uid BETWEEN ? AND ?"
        return dict(self._rows(sql, [folder, lowest, highest]))

    def totals(self, folder: str, flag: int) -> tuple[int, int]:
        """How many copies a folder has, and how many of them lack this flag."""
        sql = "SELECT count(*), count(*) FILTER (flags & ? = 0) FROM locations WHERE folder = ?"
        [(copies, lacking)] = self._rows(sql, [flag, folder])
        return copies, lacking

    def unidentified(self, through: int, limit: int) -> list[Location]:
        """The next whose headers are wanted, up to this tier. Each folder's newest come first."""
        test = "id = '' AND tier <= ? ORDER BY tier, folder, uid DESC LIMIT ?"
        return self._where(test, through, limit)

    def waiting(self) -> tuple[dict[int, int], int]:
        """How many are unidentified in each tier, and how many messages are `NOWHERE`."""
        sql = "SELECT if(id = '', tier, -1), count(*) FROM locations WHERE '' IN (id, folder) "
        counts = dict(self._rows(sql + "GROUP BY 1", []))
        return counts, counts.pop(-1, 0)

    def found_since(self, version: int, tier: int) -> list[Location]:
        return self._where("version > ? AND tier = ?", version, tier)

    def thread_names(self, names: Iterable[str]) -> dict[str, ThreadName]:
        rows = self._rows(f"SELECT * FROM thread_names WHERE name {_AMONG}", [_json(names)])
        return {row[0]: ThreadName(*row) for row in rows}

    def _where(self, test: str, *parameters: object) -> list[Location]:
        rows = self._rows(f"SELECT * FROM locations WHERE {test}", parameters)
        return list(map(Location._make, rows))


class Locations(LocationQueries):
    """Changes to the locations, inside one transaction."""

    def __init__(self, db: Cursor) -> None:
        super().__init__(lambda sql, parameters: db.execute(sql, parameters).fetchall())
        self._db = db

    def add(self, locations: Sequence[Location]) -> None:
        append(self._db, "locations", locations)

    def remove(self, folder: str, uids: Collection[int]) -> None:
        if uids:
            test = among_sql("uid", uids)
            self._db.execute(f"DELETE FROM locations WHERE folder = ? AND {test}", [folder])

    def unmark_missing(self, ids: Collection[str]) -> None:
        if ids:
            sql = f"DELETE FROM locations WHERE folder = '' AND id {_AMONG}"
            self._db.execute(sql, [_json(ids)])

    def empty(self, folder: str) -> None:
        """A folder's UIDs have lost their meaning. Its messages are to be looked for."""
        self._db.execute("DELETE FROM locations WHERE folder = ? AND id = ''", [folder])
        self._db.execute("UPDATE locations SET folder = '' WHERE folder = ?", [folder])

    def start_over(self) -> None:
        """Forget every location. All mail that is held is to be looked for."""
        self._db.execute("DELETE FROM locations")
        self._db.execute(
            "INSERT INTO locations SELECT '', 0, 0, 0, id, '', '', 0, 0, 0 FROM messages "
            f"WHERE origin != {Origin.IMPORT:d}"
        )

    def missing(self, limit: int) -> list[str]:
        sql = "SELECT DISTINCT id FROM locations WHERE folder = '' LIMIT ?"
        return [id for (id,) in self._rows(sql, [limit])]

    def add_thread_names(self, names: Iterable[ThreadName]) -> None:
        append(self._db, "thread_names", list(names))


def _json(values: Iterable[str]) -> str:
    """One string binds far sooner than a list of them."""
    return msgspec.json.encode(list(values)).decode()
