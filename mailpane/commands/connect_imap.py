import sys
from getpass import getpass
from typing import Any

from index.errors import Invalid
from mailpane.client import Client
from mailpane.terminal import note, say


def run(user: str, typed: dict[str, Any], password_stdin: bool) -> None:
    if not (password_stdin or sys.stdin.isatty()):
        raise Invalid("There is no terminal to ask for the password. Use --password-stdin.")
    with Client(user) as client:
        plan = client.request("POST", "owner/imap-plan", {"account": typed})
        account = plan["account"]
        for kind in ("imap", "smtp"):
            if not account[f"{kind}_server"]:
                raise Invalid(
                    f"The {kind.upper()} server of {account['address']} was not found. "
                    f"Name it with --{kind}-server HOST:PORT."
                )
        note(
            f"The password goes to {account['imap_server']} (IMAP, as {account['login']}) and to "
            f"{account['smtp_server']} (SMTP, as {account['smtp_login']})."
        )
        if plan["advice"]:
            note(plan["advice"])
        try:
            password = sys.stdin.readline().rstrip("\r\n") if password_stdin else getpass()
        except EOFError:
            password = ""
        client.request("POST", "owner/imap", {"account": account, "password": password})
        say(f"Linked {account['address']}.")
        if client.owner().role == "command":
            note("Its mail syncs while `mailpane serve` or `mailpane mcp` runs.")
