import json
from email.message import EmailMessage
from email.policy import SMTP
from itertools import count

import httplib2
import pytest
from google.oauth2.credentials import Credentials
from google_auth_httplib2 import AuthorizedHttp
from googleapiclient.discovery import build_from_document
from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.errors import HttpError

from mailpane.simulator import Simulator
from tests.clock import SimulatedClock


@pytest.fixture
def clock():
    return SimulatedClock()


@pytest.fixture
def simulator(clock):
    with Simulator(clock) as simulator:
        yield simulator


@pytest.fixture
def mailbox(simulator):
    return simulator.add_mailbox("ada@example.com", "Ada Byron", aliases=["ada@work.example"])


@pytest.fixture
def connect(simulator):
    """Builds Google's own client for a refresh token."""
    services = []

    def connect(refresh_token):
        credentials = Credentials(
            None,
            refresh_token=refresh_token,
            token_uri=f"{simulator.url}/token",
            client_id=simulator.client_id,
            client_secret=simulator.client_secret,
        )
        transport = httplib2.Http(timeout=10, proxy_info=None)
        transport.redirect_codes -= {308}
        document = json.loads(get_static_doc("gmail", "v1")) | {"rootUrl": f"{simulator.url}/"}
        services.append(build_from_document(document, http=AuthorizedHttp(credentials, transport)))
        return services[-1]

    yield connect
    for service in services:
        service.close()


@pytest.fixture
def service(simulator, mailbox, connect):
    return connect(simulator.grant(mailbox.address))


@pytest.fixture
def gmail(service):
    """Runs a method by its dotted name: `gmail("messages.get", id=...)`."""

    def run(method, **arguments):
        *resources, verb = method.split(".")
        resource = service.users()
        for name in resources:
            resource = getattr(resource, name)()
        return getattr(resource, verb)(**{"userId": "me"} | arguments).execute()

    return run


@pytest.fixture
def refusal(gmail):
    """Runs a method that must fail, and gives the status, reason and message."""

    def run(method, **arguments):
        with pytest.raises(HttpError) as caught:
            gmail(method, **arguments)
        error = json.loads(caught.value.content)["error"]
        return error["code"], error["errors"][0]["reason"], error["message"]

    return run


@pytest.fixture
def letter():
    serial = count(1)

    def letter(subject="Lunch", text="Noon?", attachment=None, **headers):
        message = EmailMessage(SMTP)
        usual = {
            "From": "Bo Lind <bo@example.org>",
            "To": "ada@example.com",
            "Subject": subject,
            "Message_ID": f"<{next(serial)}@example.org>",
        }
        for name, value in (usual | headers).items():
            if value is not None:
                message[name.replace("_", "-")] = value
        message.set_content(text)
        if attachment:
            message.add_attachment(attachment, "application", "pdf", filename="menü.pdf")
        return bytes(message)

    return letter
