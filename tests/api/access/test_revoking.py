"""What ends with a key, and with a user's place on the operator's list."""

import pytest

from index.errors import Unauthorized
from tests.api.access.people import Browser, account, text_of
from tests.pane import Pane, mail
from tests.workers.webhooks.conftest import receiver  # noqa: F401
from workers.webhooks.subscriptions import Webhooks

KEYS = "/api/v1/auth/api-keys"


@pytest.fixture(params=["sqlite", "postgresql"])
def pane(google, tmp_path, request):
    url = None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    options = {"allowed_users": ("@example.com",), "webhook_allow_private": True}
    pane = Pane(google, tmp_path / "home", database_url=url, **options)
    yield pane
    pane.close()


class Holder:
    """Whoever has a key."""

    def __init__(self, pane, secret):
        self.pane, self.headers = pane, {"X-API-KEY": secret}
        self.id = pane.app.state.gate.keys.authenticate(secret).id

    @property
    def works(self):
        return self.pane.http.get("/api/v1/auth/me", headers=self.headers).status_code == 200

    def make(self, **wanted):
        made = self.pane.http.post(KEYS, json=wanted, headers=self.headers)
        return Holder(self.pane, made.json()["key"])

    def revoke(self, other):
        return self.pane.http.delete(f"{KEYS}/{other.id}", headers=self.headers).status_code

    def subscribe(self):
        url = f"{self.pane.gmail.url}/{self.id}"
        headers = self.headers | {"Idempotency-Key": url}
        path = "/api/v1/services/webhook_subscribe"
        return self.pane.http.post(path, json={"url": url}, headers=headers).json()["id"]


def active_webhooks(pane):
    return {one["id"] for one in pane.call("webhook_list")["subscriptions"] if one["active"]}


@pytest.mark.parametrize("where", ["rest", "page"])
def test_revoking_a_key_ends_the_keys_and_webhooks_that_came_from_it(pane, me, where):
    first = Holder(pane, pane.key())
    leaked, sibling = first.make(), first.make()
    child = leaked.make()
    grandchild = child.make()
    leaked.subscribe(), grandchild.subscribe()
    kept = {first.subscribe(), sibling.subscribe()}
    if where == "rest":
        assert first.revoke(leaked) == 200
    else:
        assert me.post(f"/settings/keys/{leaked.id}/revoke").status_code == 200
    assert not (leaked.works or child.works or grandchild.works)
    assert first.works and sibling.works and active_webhooks(pane) == kept


@pytest.mark.parametrize("by", ["itself", "its successor"])
def test_a_key_can_be_replaced_and_stays_on_the_page_while_what_it_made_lives(pane, me, by):
    old = Holder(pane, pane.key()).make(name="Former")
    webhook, new = old.subscribe(), old.make()
    assert (old if by == "itself" else new).revoke(old) == 200
    assert not old.works and new.works and active_webhooks(pane) == {webhook}
    assert "Former" in text_of(me.get("/settings"))
    assert "Former" not in text_of(me.post(f"/settings/keys/{old.id}/revoke"))
    assert not new.works and not active_webhooks(pane)


def test_a_request_that_was_let_in_before_the_revocation_makes_nothing_after_it(pane):
    keys, leaked = pane.app.state.gate.keys, Holder(pane, pane.key()).make()
    keys.revoke("me", leaked.id)
    with pytest.raises(Unauthorized):
        keys.create("me", made_by=leaked.id)
    with pytest.raises(Unauthorized):
        pane.service(Webhooks).subscribe("me", pane.gmail.url, (), leaked.id)
    assert len(keys.list("me")) == 2 and not active_webhooks(pane)


def test_a_key_revokes_no_wider_key_but_the_person_revokes_any(pane):
    admin, standard, no_send, read_only = (
        Holder(pane, pane.key("ada", name))
        for name in ("admin", "standard", "no_send", "read_only")
    )
    assert no_send.revoke(standard) == no_send.revoke(admin) == standard.revoke(admin) == 403
    assert admin.works and standard.works
    assert no_send.revoke(read_only) == standard.revoke(no_send) == 200
    ada = Browser(pane).as_user("ada")
    assert ada.rest(f"auth/api-keys/{admin.id}", method="DELETE").status_code == 200
    assert not (admin.works or no_send.works or read_only.works)


def test_an_unlisted_users_webhooks_fall_silent_and_the_operator_can_delete_them(pane, receiver):  # noqa: F811
    ada = "ada@example.com"
    Browser(pane).with_google(ada)
    box = account(pane.gmail, ada)
    pane.link(box, ada)
    pane.call("webhook_subscribe", user=ada, url=f"{receiver.url}/hook")

    def deliver(subject):
        pane.clock.advance(1)
        box.deliver(mail(subject, to=ada))
        pane.settle()

    deliver("Sent")
    pane.service(Webhooks).sender.deliver_due()
    deliver("Waiting")
    pane.restart(allowed_users=("bob@example.com",))
    if pane.node.cluster:
        pane.key(ada), Browser(pane).as_user(ada).get("/settings")  # Places her on this node.
    deliver("Later")
    pane.service(Webhooks).sender.deliver_due()
    assert receiver.subjects() == ["Sent"]
    assert sum(pane.service(Webhooks).store.waiting().values()) == 1

    operator = Browser(pane).as_user(ada)
    assert "is deleted" in text_of(operator.post("/settings/delete-account", account=ada))
    assert pane.node.stores.users.joined() == pane.node.stores.inboxes.all() == []
