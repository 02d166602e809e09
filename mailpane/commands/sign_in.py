import webbrowser

from index.errors import Unavailable
from mailpane.client import Client
from mailpane.terminal import note, say


def run(user: str, open_browser: bool) -> None:
    with Client(user) as client:
        owner = client.owner()
        if owner.role == "command":
            raise Unavailable("No server is running to sign in to. Start one: `mailpane serve`.")
        # Without a server, nothing answers at the public URL.
        base = None if owner.role == "server" else owner.url
        url = client.request("POST", "owner/sign-in-link", {"base": base})["url"]
    note("This link signs one browser in, within an hour.")
    say(url)
    if open_browser:
        webbrowser.open(url)
