import pytest

from mailpane.simulator import Simulator
from mailpane.simulator.sample import sample_mailbox
from tests.mailpane.commands.shell import Shell


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as running:
        yield running


@pytest.fixture
def gmail(shell):
    with Simulator() as simulator:
        shell.env |= {
            "MAILPANE_GOOGLE_API_URL": simulator.url,
            "MAILPANE_GOOGLE_ISSUER_URL": simulator.url,
            "MAILPANE_GOOGLE_CLIENT_ID": simulator.client_id,
            "MAILPANE_GOOGLE_CLIENT_SECRET": simulator.client_secret,
        }
        mail = sample_mailbox("me@example.com", 12, now=simulator.clock(), inbox=6, days=5)
        simulator.add_mailbox("me@example.com").load(mail)
        yield simulator
