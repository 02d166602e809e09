import pytest

from tests.pane import mail
from tests.workers.outbox.letters import addresses, in_gmail, text_of
from tests.workers.test_safe_http import secure_site  # noqa: F401

NEWS = "News <news@example.net>"
ONE_CLICK = "List-Unsubscribe=One-Click"


@pytest.fixture
def site(pane, secure_site, monkeypatch):  # noqa: F811
    """The only server that the node can reach, whatever the address."""
    pane.reach_only(secure_site.client(tls=secure_site.trust), monkeypatch)
    return secure_site


def offer(pane, box, target, **headers):
    id = box.deliver(mail(**{"sender": NEWS, "list_unsubscribe": target} | headers))
    pane.settle()
    return {"inboxId": box.inbox_id, "messageId": id}


def test_senders_are_listed_busiest_first_with_a_message_to_unsubscribe_by(pane, box):
    box.deliver(mail())
    box.deliver(mail(sender=NEWS), ["INBOX"])
    pane.clock.advance(1)
    ref = offer(pane, box, "<https://site.test/page>")
    news, ana = pane.call("list_senders")["senders"]
    assert (news["count"], news["unreadShare"], news["canUnsubscribe"]) == (2, 0.5, True)
    assert (news["messageId"], ana["canUnsubscribe"]) == (ref["messageId"], False)
    assert pane.call("list_senders", kind="Person")["senders"] == [ana]
    assert pane.call("list_senders", limit=1)["nextOffset"] == 1


def test_one_click_is_one_post_however_often_the_call_is_repeated(pane, box, site):
    ref = offer(pane, box, "<https://site.test/page>", list_unsubscribe_post=ONE_CLICK)
    for _ in range(2):
        assert pane.call("unsubscribe", idempotency_key="k", **ref)["unsubscribed"]
    assert site.bodies == [ONE_CLICK.encode()]


def test_a_link_is_left_to_the_user_unless_one_click_works(pane, box, site):
    for url, headers in [
        ("https://site.test/page", {}),
        ("http://site.test/page", {"list_unsubscribe_post": ONE_CLICK}),
        ("https://site.test/go?/page", {"list_unsubscribe_post": ONE_CLICK}),
    ]:
        result = pane.call("unsubscribe", **offer(pane, box, f"<{url}>", **headers))
        assert (result["unsubscribed"], result["method"], result["url"]) == (False, "link", url)
    assert [path for path, _ in site.requests] == ["/go?/page"]


def test_a_private_address_is_never_dialled(pane, box, site):
    ref = offer(pane, box, "<https://inside.test/page>", list_unsubscribe_post=ONE_CLICK)
    pane.refusal(403, "unsubscribe", **ref)
    assert site.dialled == []


def test_an_address_to_write_to_gives_a_draft_and_sends_nothing(pane, box, site):
    ref = offer(pane, box, "<mailto:off+7@example.net?subject=Stop%207&bcc=di@example.net>")
    result = pane.call("unsubscribe", **ref)
    draft = in_gmail(box, {"draft_id": result["draftId"]})
    assert (addresses(draft, "to"), draft["bcc"]) == (["off+7@example.net"], None)
    assert (draft["subject"], text_of(draft), box.sent) == ("Stop 7", "unsubscribe", [])


def test_the_link_of_the_users_own_group_is_never_used(pane, box, site):
    def through_team(name, address):
        return offer(
            pane,
            box,
            "<mailto:googlegroups-manage+1+unsubscribe@googlegroups.com>, <https://site.test/page>",
            sender=f"\"'{name}' via Team\" <team@example.com>",
            to="team@example.com",
            x_original_from=f"{name} <{address}>",
            list_id="<team.example.com>",
            x_google_group_id="1",
            list_unsubscribe_post=ONE_CLICK,
        )

    ref = through_team("Vendor", "vendor@example.net")
    through_team("Cy Lund", "cy.lund@example.org")
    assert "own group" in pane.refusal(400, "unsubscribe", **ref)
    senders = {one["address"]: one for one in pane.call("list_senders")["senders"]}
    assert not senders["vendor@example.net"]["canUnsubscribe"]
    assert (senders["cy.lund@example.org"]["kind"], site.dialled, box.drafts) == ("person", [], {})
