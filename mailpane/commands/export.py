from pathlib import Path

from mailpane.client import Client
from mailpane.terminal import print_json, say


def run(folder: Path, user: str, inbox: str | None, all_users: bool, as_json: bool) -> None:
    folder = folder.expanduser().absolute()
    request = {"folder": str(folder), "inbox": inbox, "all_users": all_users}
    with Client(user) as client:
        counts = client.request("POST", "owner/export", request)
    files = {str(folder / f"{table}.parquet"): rows for table, rows in counts.items()}
    if as_json:
        print_json(files)
    else:
        say(*(f"{path}: {rows:,} row{'s' * (rows != 1)}" for path, rows in files.items()))
        say("Query them there with: duckdb -init views.sql")
