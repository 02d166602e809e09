import sys
from datetime import UTC, datetime

from index.errors import Conflict, Invalid
from mailpane.client import Client
from mailpane.terminal import cell, local_time, new_table, note, print_json, print_table, say


def show(as_json: bool) -> None:
    with Client("me") as client:
        users = client.request("GET", "owner/users")
    for user in users:
        for field in ("created_at", "google_sign_in_at"):
            user[field] = user[field] and datetime.fromtimestamp(user[field], UTC).isoformat()
    if as_json:
        return print_json(users)
    table = new_table("User", "State", "Admin", "Inboxes", "Google address", "Last signed in")
    for user in users:
        about = (user["id"], user["state"], "yes" * user["is_admin"], user["inboxes"])
        google = (user["address"] or "", local_time(user["google_sign_in_at"]))
        table.add_row(*map(cell, (*about, *google)))
    return print_table(table)


def add(name: str) -> None:
    with Client(name) as client:
        user_id = client.request("POST", "owner/new-user")["id"]
    say(f"{user_id} is a user of this server.")


def change(verb: str, name: str) -> None:
    with Client("me") as client:
        say(*client.request("POST", f"owner/users/{verb}", {"name": name})["lines"])


def delete(name: str, is_confirmed: bool, force: bool) -> None:
    with Client("me") as client:
        preview = client.request("POST", "owner/users/delete", {"name": name, "step": "preview"})
        user_id = preview["id"]
        if not is_confirmed:
            note(f"This erases all that Mailpane holds for {user_id}, and cannot be undone.")
            for line in preview["lines"]:
                note(line)
            note(f"Type {user_id} to confirm:")
            if sys.stdin.readline().strip().lower() != user_id:
                raise Invalid("Nothing was deleted. Type the user's name, or pass --yes.")
        request = {"name": name, "step": "force" if force else "delete"}
        report = client.request("POST", "owner/users/delete", request)
    if report["is_refused"]:
        raise Conflict(f"{' '.join(report['lines'])} To delete the user anyway, pass --force.")
    say(f"{user_id} is deleted.", *report["lines"])
