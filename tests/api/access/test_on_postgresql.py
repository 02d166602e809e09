"""Several nodes share these stores on PostgreSQL, where requests really run side by side."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from index.errors import NotFound
from index.state import oauth_clients
from index.state.api_keys import READ, ApiKeys
from index.state.consents import Consents
from index.state.database import open_database
from index.state.link_flows import LinkFlows
from index.state.sessions import Sessions
from index.state.users import Users
from tests.clock import SimulatedClock


@pytest.fixture
def database(postgres):
    engine, clock = open_database(postgres.new_database()), SimulatedClock()
    Users(engine, clock).ensure("ada")
    yield engine, clock
    engine.dispose()


def winners(take):
    with ThreadPoolExecutor(5) as threads:
        return [won for won in threads.map(lambda _: take(), range(5)) if won]


def test_what_works_once_has_one_winner_and_all_of_it_goes_with_its_user(database):
    sessions, consents, flows = Sessions(*database), Consents(*database), LinkFlows(*database)
    link, code = sessions.new_link("ada"), consents.give("ada", "id", "App", "here", READ, "")
    consent, _ = consents.find(code, "code")
    flows.add("state", "ada", "flow")
    assert winners(lambda: sessions.take_link(link)) == ["ada"]
    assert winners(lambda: flows.take("state")) == [("ada", "flow")]
    [(access, _)] = winners(lambda: consents.exchange(consent, code, READ))
    cookie, keys = sessions.start("ada", "google"), ApiKeys(*database)
    keys.authenticate(keys.create("ada")[0])
    assert sessions.find(cookie) and consents.of("ada") and keys.list("ada")[0].last_used_at

    Users(*database).delete("ada")
    assert not (sessions.find(cookie) or consents.find(access, "access") or keys.list("ada"))


def test_odd_ids_are_unknown_and_waiting_clients_are_capped(database, monkeypatch):
    monkeypatch.setattr(oauth_clients, "MAX_WAITING", 1)
    clients = oauth_clients.OAuthClients(*database)
    for name in ("old", "new"):
        database[1].advance(1)
        clients.add(name, "record")
    assert [clients.get(name) for name in ("old", "new", "\0")] == [None, "record", None]
    assert LinkFlows(*database).user_of("\0") is None
    with pytest.raises(NotFound):
        Consents(*database).revoke("ada", "\0")
