"""A private Dovecot on loopback, for the demo and the tests. It is the real server, version 2.3."""

import imaplib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from index.errors import Unavailable
from mailpane.simulator.certificate import Certificate
from mailpane.simulator.ports import free_port

ROLES = {"Sent": "Sent", "Drafts": "Drafts", "Trash": "Trash", "Junk": "Junk", "Archive": "Archive"}
"""Folders that every account has, each with its special-use mark."""

_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
ssl_cert = <{certificate.path}
ssl_key = <{certificate.key_path}
mail_location = maildir:{folder}/mail/%n
mail_fsync = never
mail_uid = {user}
mail_gid = {group}
first_valid_uid = 1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
default_process_limit = 1000
default_client_limit = 3500
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = {folder}/passwords/%u
}}
userdb {{
  driver = static
  args = home={folder}/mail/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
namespace {{
  inbox = yes
{mailboxes}
}}
{settings}
"""


def program() -> str | None:
    return shutil.which("dovecot", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


class Dovecot:
    """`settings` are further lines for its configuration."""

    def __init__(
        self, certificate: Certificate, settings: str = "", roles: Mapping[str, str] = ROLES
    ) -> None:
        self.port, self.starttls_port = free_port(), free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self._certificate = certificate
        self._passwords: dict[str, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        # Dovecot handles no mail as root.
        user = "nobody" if self.folder.stat().st_uid == 0 else self.folder.owner()
        group = subprocess.check_output(["id", "-gn", user], text=True).strip()
        (self.folder / "mail").mkdir()
        for owned in (self.folder, self.folder / "mail"):
            shutil.chown(owned, user, group)
        mailboxes = (
            f'  mailbox "{name}" {{\n    special_use = \\{mark}\n    auto = create\n  }}'
            for name, mark in roles.items()
        )
        config = _CONFIG.format(
            folder=self.folder,
            certificate=certificate,
            user=user,
            group=group,
            port=self.port,
            starttls_port=self.starttls_port,
            mailboxes="\n".join(mailboxes),
            settings=settings,
        )
        (self.folder / "dovecot.conf").write_text(config)
        (self.folder / "passwords").mkdir()

    def set_password(self, login: str, password: str) -> None:
        """This makes the account, if it is new."""
        path = self.folder / "passwords" / login
        # Dovecot looks at the file once a second, and tells a change by its time and size.
        if login in self._passwords:
            time.sleep(1.01)
        path.write_text(f"{login}:{{PLAIN.HEX}}{password.encode().hex()}\n")
        self._passwords[login] = password

    def accepts(self, login: str, password: str) -> bool:
        return self._passwords.get(login) == password

    def sign_in(self, login: str) -> imaplib.IMAP4_SSL:
        """A connection, as another mail program would have."""
        trusting = self._certificate.for_client()
        client = imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=trusting, timeout=30)
        client.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.authenticate("PLAIN", lambda _: f"\0{login}\0{self._passwords[login]}".encode())
        return client

    def start(self) -> Self:
        if not (dovecot := program()):
            raise Unavailable("Dovecot is not installed. On Debian: apt install dovecot-imapd")
        command = [dovecot, "-F", "-c", str(self.folder / "dovecot.conf")]
        # In a session of its own, Ctrl-C reaches it only through `stop`.
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
        deadline = time.monotonic() + 20
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
            except OSError:
                time.sleep(0.01)
            else:
                return self
        self._process.terminate()
        said = self._process.communicate()[1].decode(errors="replace").strip()
        raise Unavailable(f"Dovecot did not start. This needs version 2.3. It said: {said}")

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.terminate()
            process.wait()
            assert process.stderr
            process.stderr.close()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise

    def __exit__(self, *_exception: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
