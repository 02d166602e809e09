import threading
import time
import webbrowser

from index.clock import MINUTE
from index.errors import Refusal
from mailpane.client import Client
from mailpane.terminal import note, say

PATIENCE = 10 * MINUTE


def run(user: str, address: str | None, open_browser: bool) -> None:
    with Client(user) as client:
        owner = client.owner()
        # Without a server, nothing answers at the public URL.
        base = None if owner.role == "server" else owner.url
        link = client.request("POST", "owner/link", {"redirect_base": base, "login_hint": address})
        note("Open this link, allow access, and confirm. Waiting for Google; Ctrl-C gives up.")
        say(link["auth_url"])
        if open_browser:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[link["auth_url"]], daemon=True).start()
        deadline = time.monotonic() + PATIENCE
        while not (outcome := client.request("POST", "owner/link-outcome", link)):
            if time.monotonic() > deadline:
                raise Refusal("Google sent no answer in time. Run `mailpane connect` again.")
            time.sleep(0.25)
        if outcome["error"]:
            raise Refusal(outcome["error"])
        say(f"Linked {outcome['address']}.")
        if owner.role == "command":
            note("Its mail syncs while `mailpane serve` or `mailpane mcp` runs.")
