import sys
from contextlib import closing, suppress
from http.client import HTTPException

from api.oauth.redirects import LOOPBACK
from api.web.sessions import LOCAL_USER, sign_in_link
from index.errors import Conflict
from mailpane.client import open_folder, send, start_host, until_handover
from mailpane.folder import Folder
from mailpane.terminal import note


def run(address: str, port: int) -> None:
    settings, folder = open_folder("info")
    with folder.turn():
        _take_over(folder)
        host = start_host(settings, folder, "server", address, (port,))
    with closing(host):
        note(f"Mailpane serves {folder.home} at {host.owner.url} (MCP at /mcp).")
        is_local = address.strip("[] ") in LOOPBACK and not settings.database_url
        # The link makes an admin, and a hosted server's stderr is a log that many can read.
        if is_local or sys.stderr.isatty():
            link = sign_in_link(host.node, host.node.users.ensure(LOCAL_USER))
            note(f"Sign in, once, within an hour (`mailpane open` prints another link): {link}")
        host.run_until_stopped()


def _take_over(folder: Folder) -> None:
    for _ in until_handover(folder):
        if folder.take():
            return
        if owner := folder.owner():
            if owner.role == "server":
                raise Conflict(
                    f"A server already owns {folder.home}: {owner.url}, process {owner.pid}. "
                    "Stop it, or set MAILPANE_HOME to another folder."
                )
            with (
                suppress(ConnectionError, HTTPException),
                send(owner, "POST", "/api/v1/owner/hand-over", b"", {}) as response,
            ):
                response.read()
