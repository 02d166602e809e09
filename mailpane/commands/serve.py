import sys
from contextlib import closing, suppress
from http.client import HTTPException
from urllib.parse import urlsplit

from api.oauth.redirects import LOOPBACK
from index.errors import Conflict
from mailpane.client import open_folder, send, start_host, until_handover
from mailpane.folder import Folder
from mailpane.terminal import note

OPEN_FILES = 65_536
"""An open inbox takes about seven, and many systems start a program with room for 1,024."""


def run(address: str, port: int) -> None:
    settings, folder = open_folder("info")
    _allow_open_files()
    with folder.turn():
        _take_over(folder)
        host = start_host(settings, folder, "server", address, (port,))
    with closing(host):
        note(f"Mailpane serves {folder.home} at {host.owner.url} (MCP at /mcp).")
        # A server behind a proxy listens on loopback too, but has another public address.
        hosts = {address.strip("[] "), urlsplit(host.node.options.public_url).hostname}
        is_local = hosts.issubset(LOOPBACK) and not settings.database_url
        # The link makes an admin, and a hosted server's stderr is a log that many can read.
        if is_local or sys.stderr.isatty():
            link = host.sign_in_link()
            note(f"Sign in, once, within an hour (`mailpane open` prints another link): {link}")
        host.run_until_stopped()


def _allow_open_files() -> None:
    if sys.platform == "win32":
        return
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < OPEN_FILES:
        with suppress(ValueError):  # macOS has a lower ceiling than it reports.
            wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(most, OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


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
