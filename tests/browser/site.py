"""A real server on a loopback port, with its workers running."""

from dataclasses import replace
from functools import partial

import httpx2

from mailpane.folder import Folder
from mailpane.host import Host
from tests.pane import Pane, options_for, wait_until
from workers.jobs.pushes import Pushes


class Site(Pane):
    """A `Pane` that a browser can reach at `url`. Its clock is the real one."""

    def _open(self):
        folder = Folder(self.home)
        folder.take()
        self.host = Host(folder, "server", "127.0.0.1", [0], self._options_at)
        self.node, self.url = self.host.node, self.host.owner.url
        self.http = httpx2.Client(base_url=self.url, trust_env=False, timeout=60)

    def _options_at(self, url):
        return replace(options_for(self.gmail, self.home, public_url=url), **self._options)

    def close(self):
        self.http.close()
        self.host.close()

    def settle(self):
        """Tell the node that Gmail may have changed, and wait for all that is due."""
        for mailbox in self.node.mailboxes.all():
            self.service(Pushes).notify(mailbox.inbox.address)
            wait_until(partial(_is_idle, mailbox), 120)


def _is_idle(mailbox):
    # Work in a worker's hands is no longer due, so its lock is waited for.
    with mailbox.working_on("drain", "sync"):
        return not mailbox.is_due("drain") and not mailbox.is_due("sync")
