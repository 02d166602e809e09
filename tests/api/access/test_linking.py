import pytest
from msgspec.structs import replace

from index.clock import MINUTE
from index.state.inboxes import Inboxes
from tests.api.access.people import Browser, account, query_of, text_of, visit_google
from workers.accounts.connect import Connector
from workers.accounts.google import Google
from workers.inboxes.links import Links

pytestmark = pytest.mark.both_databases


ADDRESS = "victim@example.com"


@pytest.fixture
def back(pane):
    """Where Google sends someone who has consented, on a link that `<b>eve` asked for."""
    account(pane.gmail, ADDRESS)
    return visit_google(pane.call("gmail_connect", user="<b>eve")["auth_url"], ADDRESS)


def linked(pane):
    return [mailbox.inbox.user_id for mailbox in pane.node.mailboxes.all()]


@pytest.mark.parametrize("signed_in_as", [None, "victim"])
def test_the_callback_names_the_account_and_links_only_once_confirmed(pane, back, signed_in_as):
    browser = Browser(pane).as_user(signed_in_as) if signed_in_as else Browser(pane)
    page = browser.get(back)
    assert "Account<b>eve" in text_of(page) and page.text.count("<form") == 1
    assert linked(pane) == [] and pane.service(Connector).outcome(query_of(back)["state"]) is None
    pane.restart()
    assert f"Connected {ADDRESS}" in text_of(Browser(pane).submit(page))
    assert linked(pane) == ["<b>eve"]
    pane.restart()
    assert pane.service(Connector).outcome(query_of(back)["state"]).address == ADDRESS
    assert Browser(pane).submit(page).status_code == Browser(pane).get(back).status_code == 400


def test_the_user_who_began_it_is_not_asked(pane, back):
    assert f"Connected {ADDRESS}" in text_of(Browser(pane).as_user("<b>eve").get(back))


def test_knowing_the_state_is_not_enough_to_confirm(pane, back):
    page = Browser(pane).get(back)
    assert Browser(pane).submit(page, code="a guess").status_code == 400
    assert linked(pane) == []


def test_cancelling_ends_the_flow(pane, back):
    browser, state = Browser(pane), query_of(back)["state"]
    page = browser.get(back)
    assert browser.get(page.text.partition('class="button" href="')[2].partition('"')[0]).is_error
    assert pane.service(Connector).outcome(state).error
    assert browser.submit(page).status_code == 400 and linked(pane) == []


def test_a_confirmation_comes_too_late_after_ten_minutes(pane, back):
    page = Browser(pane).get(back)
    pane.clock.advance(10 * MINUTE)
    assert "expired" in text_of(Browser(pane).submit(page)) and linked(pane) == []


def test_a_state_or_a_reconnect_token_tells_whose_request_it_is(pane, box, back):
    linking = pane.service(Connector)
    token = query_of(pane.service(Links).reconnect(pane.mailbox(box).inbox))["token"]
    assert linking.user_of(query_of(back)["state"]) == "<b>eve"
    assert linking.user_of("", token) == "me"
    assert linking.user_of("é\0", "é") is None


def test_a_disconnect_keeps_the_grant_that_a_user_on_another_node_shares(pane, box):
    mine = pane.mailbox(box).inbox
    theirs = replace(mine, id="elsewhere", user_id=pane.node.stores.users.ensure("ada"))
    Inboxes(pane.node.stores.engine).add(theirs)
    pane.call("gmail_disconnect")
    google = pane.service(Google)
    assert google.oauth.refresh(google.unseal(theirs.sealed_grant)).access_token
