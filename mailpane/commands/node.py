from mailpane.client import Client
from mailpane.terminal import cell, new_table, print_json, print_table, say


def drain() -> None:
    with Client("me") as client:
        moved = client.request("POST", "owner/drain")["users"]
    say(f"Handed over {moved:,} of this node's users, and none is left. It can be stopped.")


def stop_waiting(user: str) -> None:
    with Client(user) as client:
        names = client.request("POST", "owner/stop-waiting")["inboxes"]
    if not names:
        return say(f"No inbox of {user} waits for a node.")
    return say(*(f"{name} waits no longer. Import its mail again." for name in names))


def show(as_json: bool) -> None:
    with Client("me") as client:
        nodes = client.request("GET", "owner/nodes")
    if as_json:
        return print_json(nodes)
    table = new_table("Node", "URL", "State", "Users")
    for node in nodes:
        state = "down" if not node["is_live"] else "up" if node["takes_users"] else "leaving"
        table.add_row(*map(cell, (node["id"], node["url"], state, node["users"])))
    return print_table(table)
