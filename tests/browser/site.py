"""A real server on a loopback port, with its workers running."""

from dataclasses import replace

import httpx2

from mailpane.folder import Folder
from mailpane.host import Host
from tests.pane import Pane, options_for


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
            self.node.notify(mailbox.inbox.address)
        for user_id in {mailbox.inbox.user_id for mailbox in self.node.mailboxes.all()}:
            self.node.catch_up(user_id, 120)
