from typing import Any

from index.errors import Invalid, NotFound
from mailpane.client import Client
from mailpane.terminal import cell, local_time, new_table, print_json, print_table, say


def create(
    user: str,
    name: str,
    admin: bool,
    read_only: bool,
    no_send: bool,
    days: int | None,
    ask_first: bool = False,
) -> None:
    flags = {"admin": admin, "read_only": read_only, "no_send": no_send, "ask_first": ask_first}
    template, *others = [flag for flag, given in flags.items() if given] or ["standard"]
    if others:
        raise Invalid("Give only one of --admin, --read-only, --no-send and --ask-first.")
    request = {"name": name, "scope_template": template, "expires_in_days": days}
    with Client(user) as client:
        say(client.request("POST", "auth/api-keys", request)["key"])


def show(user: str, as_json: bool) -> None:
    with Client(user) as client:
        keys = _all_keys(client)
    if as_json:
        print_json(keys)
    elif not keys:
        say("No keys. Make one with `mailpane key create`.")
    else:
        table = new_table("Id", "Prefix", "Name", "Scopes", "Last used", "Ends")
        for key in keys:
            ends = "revoked" if key["revoked"] else local_time(key["expires_at"])
            about = (key["id"], key["key_prefix"], key["name"], " ".join(key["scopes"]))
            table.add_row(*map(cell, (*about, local_time(key["last_used_at"]), ends)))
        print_table(table)


def revoke(user: str, given: str) -> None:
    given = given.strip()
    with Client(user) as client:
        found = [
            key
            for key in _all_keys(client)
            if given == str(key["id"]) or given.startswith(key["key_prefix"])
        ]
        if not found:
            raise NotFound(f"The user {user!r} has no such key. See `mailpane key list`.")
        if len(found) > 1:
            raise Invalid("Several keys start that way. Give the id from `mailpane key list`.")
        [key] = found
        client.request("DELETE", f"auth/api-keys/{key['id']}")
    say(f"Revoked key {key['id']} ({key['name']}), and any keys and webhooks that came from it.")


def _all_keys(client: Client) -> list[Any]:
    page = client.request("GET", "auth/api-keys?limit=100")
    keys: list[Any] = page["items"]
    while page["has_more"]:
        page = client.request("GET", f"auth/api-keys?limit=100&cursor={page['next_cursor']}")
        keys += page["items"]
    return keys
