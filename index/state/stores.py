"""Every store of the state database, built once."""

from sqlalchemy import Engine

from index.clock import Clock
from index.state.api_keys import ApiKeys
from index.state.consents import Consents
from index.state.curations import Curations
from index.state.documents import DocumentStore
from index.state.downloads import Downloads
from index.state.idempotency import Idempotency
from index.state.inbox_files import InboxFiles
from index.state.inboxes import Inboxes
from index.state.link_flows import LinkFlows
from index.state.nodes import Nodes
from index.state.oauth_clients import OAuthClients
from index.state.outbox import Outbox
from index.state.profiles import Profiles
from index.state.rules import RuleStore
from index.state.sessions import Sessions
from index.state.unsubscribes import Unsubscribes
from index.state.users import Users
from index.state.webhooks import WebhookStore


class Stores:
    """A node has one of each store, because some of them hold a cache or a lock."""

    def __init__(self, engine: Engine, clock: Clock, secret_key: str) -> None:
        self.engine = engine
        self.api_keys = ApiKeys(engine, clock)
        self.consents = Consents(engine, clock)
        self.curations = Curations(engine, secret_key)
        self.documents = DocumentStore(engine, clock)
        self.downloads = Downloads(engine)
        self.idempotency = Idempotency(engine, clock)
        self.inbox_files = InboxFiles(engine)
        self.inboxes = Inboxes(engine)
        self.link_flows = LinkFlows(engine, clock)
        self.nodes = Nodes(engine)
        self.oauth_clients = OAuthClients(engine, clock)
        self.outbox = Outbox(engine)
        self.profiles = Profiles(engine)
        self.rules = RuleStore(engine)
        self.unsubscribes = Unsubscribes(engine)
        self.sessions = Sessions(engine, clock)
        self.users = Users(engine, clock)
        self.webhooks = WebhookStore(engine)
