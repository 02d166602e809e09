"""People are known by their Google account, whatever becomes of their address."""

import pytest
from sqlalchemy import text

from index.errors import Conflict
from tests.api.access.people import Browser, account, over_mcp, text_of
from tests.api.access.test_sign_in import who
from workers.accounts.membership import Membership

ADA, BOSS = "ada@example.com", "boss@example.net"


def sign_in(pane, address, **identity):
    account(pane.gmail, address)
    pane.gmail.identify(address, **identity)
    browser = Browser(pane)
    browser.page = browser.with_google(address)
    return browser


def new_key(browser, template="standard"):
    return browser.rest("auth/api-keys", {"scope_template": template}).json()["key"]


def is_admin(pane, key):
    return pane.http.get("/metrics", headers={"X-API-KEY": key}).status_code == 200


def test_a_reassigned_address_gets_a_new_account_and_the_old_one_is_suspended(pane):
    former = sign_in(pane, ADA, sub="1")
    pane.link(account(pane.gmail, ADA), ADA)
    key = new_key(former)

    newcomer = sign_in(pane, ADA, sub="2")

    assert who(newcomer) == f"{ADA}#2"
    assert newcomer.rest("services/list_inboxes", {}).json()["inboxes"] == []
    assert who(former) is None and over_mcp(pane, key).status_code == 401
    assert who(sign_in(pane, ADA, sub="2")) == f"{ADA}#2"
    assert who(sign_in(pane, "ada.old@example.com", sub="1")) == ADA
    assert over_mcp(pane, key).status_code == 200


def test_the_operator_must_say_which_holder_of_a_reassigned_address_is_meant(pane):
    sign_in(pane, ADA, sub="1"), sign_in(pane, ADA, sub="2")
    named = pane.service(Membership).named
    with pytest.raises(Conflict, match="changed hands"):
        named(ADA, create=True)
    assert [named(f"{ADA}#{n}").google_sub for n in (1, 2)] == ["1", "2"]


def test_a_renamed_person_keeps_their_account_and_the_lists_go_by_the_new_address(pane):
    before = sign_in(pane, BOSS, sub="1")
    key = new_key(before, "admin")
    after = sign_in(pane, ADA, sub="1")
    assert who(after) == BOSS and ADA in after.page.text
    assert after.get("/ops").status_code == 403 and not is_admin(pane, key)
    assert who(sign_in(pane, BOSS, sub="2")) == f"{BOSS}#2"
    assert who(after) == BOSS


@pytest.mark.parametrize(
    ("address", "hd", "gets_in"),
    [
        (ADA, "example.com", True),
        (ADA, None, False),
        (ADA, "elsewhere.example", False),
        ("kim@partner.example", "example.com", True),
        ("kim@unlisted.example", "example.com", False),
        ("guest@example.org", None, True),
        ("anyone@gmail.com", None, True),
    ],
)
def test_a_domain_admits_only_accounts_that_it_manages(pane, address, hd, gets_in):
    pane.restart(allowed_users=(*pane.node.options.allowed_users, "@gmail.com"))
    assert (who(sign_in(pane, address, hd=hd)) == address) == gets_in
    assert pane.node.stores.users.joined() == [address] * gets_in


def test_a_private_account_is_told_why_and_is_out_once_its_own_entry_goes(pane):
    assert "private Google account" in text_of(sign_in(pane, ADA, hd=None).page)
    pane.restart(allowed_users=(ADA, "@example.com"))
    key = new_key(sign_in(pane, ADA, hd=None))
    pane.restart(allowed_users=("@example.com",))
    assert over_mcp(pane, key).status_code == 401


def test_a_private_account_cannot_take_over_an_address_that_is_listed_by_name(pane):
    boss = sign_in(pane, BOSS, sub="1")
    other = sign_in(pane, BOSS, sub="2", hd=None)
    assert other.page.status_code == 403 and who(other) is None
    assert boss.get("/ops").status_code == 200


@pytest.mark.parametrize("has_signed_in", [True, False])
def test_an_existing_user_is_bound_at_their_next_sign_in(pane, has_signed_in):
    key = pane.key(ADA)
    if has_signed_in:
        with pane.node.stores.engine.begin() as connection:
            connection.execute(text("UPDATE users SET google_sign_in_at = 1, address = id"))
        pane.restart()
    assert over_mcp(pane, key).status_code == 200
    assert who(sign_in(pane, ADA, sub="1")) == ADA
    assert who(sign_in(pane, ADA, sub="2")) != ADA


def test_an_admin_key_and_those_made_from_it_are_ordinary_once_the_maker_is_no_admin(pane, me):
    key = new_key(sign_in(pane, BOSS), "admin")

    def make_from(parent):
        wanted, headers = {"scope_template": "admin"}, {"X-API-KEY": parent}
        return pane.http.post("/api/v1/auth/api-keys", json=wanted, headers=headers)

    child, local = make_from(key).json()["key"], new_key(me, "admin")
    owners = make_from(pane.app.state.gate.keys.create(BOSS, "o", ["*"], by_owner=True)[0])
    assert is_admin(pane, key) and is_admin(pane, child)

    pane.restart(admins=(), allowed_users=(BOSS,))

    assert not is_admin(pane, key) and not is_admin(pane, child)
    assert make_from(key).status_code == 403 and over_mcp(pane, key).status_code == 200
    assert is_admin(pane, local) and is_admin(pane, owners.json()["key"])
