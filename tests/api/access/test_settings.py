import re

import pytest
from sqlalchemy import MetaData

from index.clock import DAY
from ingest.provider import GrantRevoked
from tests.api.access.belongings import PRIVATE, furnish, furnish_account
from tests.api.access.people import App, Browser, account, over_mcp, text_of, visit_google
from tests.pane import ME, mail
from workers.accounts.google import Google
from workers.imports.importer import Importer

pytestmark = pytest.mark.both_databases


SPOT = {"page": 1, "x": 50, "y": 50}


def secret_on(page):
    return re.search(r"(sk_live_\w{20,}|whsec_[\w-]+)", page.text)[0]


def sent(box):
    return [id for id in box.messages if "SENT" in box.labels(id)]


def import_mail(pane, user, folder):
    folder.mkdir()
    (folder / "one.eml").write_bytes(mail(PRIVATE, to="old@example.net"))
    pane.service(Importer).run(user, [folder], f"Old {PRIVATE}")


@pytest.fixture
def asked(pane, box, me):
    """A send that waits for approval: its page, and its draft."""
    me.post("/settings/guards", needs_approval="on")
    upload = {"filename": "a.html", "mime_type": "text/html", "data_base64": "aGk="}
    letter = {"to": "ana@example.org", "subject": "<i>Plan</i>", "body": "Dear Ana"}
    draft = pane.call("gmail_compose", **letter, bcc="spy@example.net", attachments=[upload])
    url = pane.call("gmail_send", draft_id=draft["draft_id"])["approval_url"]
    return me.get(url), draft["draft_id"]


def approve(browser, page):
    revision = re.search(r'name="revision" value="(\w+)"', page.text)[1]
    return browser.post(f"{page.url.path}/approve", revision=revision)


def test_an_inbox_is_connected_and_disconnected_from_the_page(pane, me):
    account(pane.gmail, ME)
    me.get(visit_google(me.post("/settings/inboxes").headers["location"], ME))
    pane.settle()
    assert f"{ME} Connected" in text_of(me.get("/settings"))
    [mailbox] = pane.node.mailboxes.of("me")
    page = me.post(f"/settings/inboxes/{mailbox.id}/remove", source="gmail")
    assert "No inbox is connected" in text_of(page) and not mailbox.index.path.exists()


def test_an_import_is_deleted_only_by_the_form_that_says_so(pane, me, tmp_path):
    import_mail(pane, "me", tmp_path / "saved")
    [mailbox] = pane.node.mailboxes.of("me")
    me.post(f"/settings/inboxes/{mailbox.id}/remove", source="gmail")
    assert pane.node.mailboxes.of("me") == [mailbox]
    me.post(f"/settings/inboxes/{mailbox.id}/remove", source="import")
    assert pane.node.mailboxes.of("me") == []


def test_a_key_is_shown_once_and_has_the_scope_and_end_that_were_chosen(pane, me):
    key = secret_on(me.post("/settings/keys", name=" cron ", template="no_send", days="30"))
    assert key not in me.get("/settings").text
    assert "cron Everything but sending" in text_of(me.get("/settings"))
    assert "needs the scope" in over_mcp(pane, key, "gmail_send", draft_id="r1").text
    pane.clock.advance(30 * DAY)
    assert over_mcp(pane, key).status_code == 401


def test_a_webhook_is_added_given_a_new_secret_and_removed(pane):
    pane.restart(webhook_allow_private=True)
    me = Browser(pane).as_user("me")
    assert 'value="not a url"' in me.post("/settings/webhooks", url="not a url").text
    first = secret_on(me.post("/settings/webhooks", url=f"{pane.gmail.url}/hook"))
    [webhook] = pane.call("webhook_list")["subscriptions"]
    assert secret_on(me.post(f"/settings/webhooks/{webhook['id']}/rotate")) != first
    assert "/hook" not in me.post(f"/settings/webhooks/{webhook['id']}/remove").text


def test_faulty_guards_change_nothing_and_what_was_typed_is_kept(pane, me):
    me.post("/settings/guards", allowed_recipients="Ana@Example.org\r\n\r\n example.com ")
    page = me.post("/settings/guards", needs_approval="on", allowed_recipients="</textarea>no")
    assert page.status_code == 422 and "&lt;/textarea&gt;no" in page.text
    guards = pane.node.stores.outbox.guards_of("me")
    assert guards.allowed_recipients == ("@example.com", "ana@example.org")
    assert not guards.needs_approval


def test_the_approval_page_shows_all_that_would_leave_and_sends_it_once(box, me, asked):
    page, _ = asked
    for shown in ("Toana@example.org", "Bccspy@example.net", "<i>Plan</i>", "Dear Ana", "a.html"):
        assert shown in text_of(page).replace("To ", "To").replace("Bcc ", "Bcc")
    file = me.get(re.search(r'href="([^"]+/files/[^"]+)"', page.text)[1])
    assert (file.content, file.headers["content-type"]) == (b"hi", "application/octet-stream")
    assert sent(box) == []
    assert "Approved" in text_of(approve(me, page))
    assert "It was sent" in text_of(approve(me, page)) and len(sent(box)) == 1


def test_a_draft_that_changed_after_it_was_shown_is_shown_again_and_not_sent(pane, box, me, asked):
    page, draft_id = asked
    pane.call("gmail_update_draft", draft_id=draft_id, body="The password is")
    again = approve(me, page)
    assert again.status_code == 409 and "The password is" in text_of(again) and sent(box) == []


def test_a_recipient_who_is_not_allowed_is_named_and_cannot_be_approved(box, me, asked):
    me.post("/settings/guards", needs_approval="on", allowed_recipients="@example.org")
    page = me.get(asked[0].url.path)
    assert "leave out spy@example.net" in text_of(page) and "formaction" not in page.text
    assert approve(me, page).status_code == 403
    assert "Rejected" in text_of(me.submit(page)) and sent(box) == [] and asked[1] in box.drafts


def test_deleting_an_account_leaves_no_row_file_grant_or_credential(pane, tmp_path):
    pane.restart(webhook_allow_private=True)
    furnish(pane, "bob", "plain")
    pane.key("bob")

    def everything():
        schema = MetaData()
        schema.reflect(pane.node.stores.engine)
        with pane.node.stores.engine.connect() as connection:
            counts = {
                name: len(connection.execute(table.select()).all())
                for name, table in schema.tables.items()
                if name not in ("oauth_clients", "seals")  # These serve all users.
            }
        return counts, set((pane.home / "inboxes").iterdir())

    before = everything()
    furnish_account(pane, "ada", ids := furnish(pane, "ada"))
    import_mail(pane, "ada", tmp_path / "saved")
    judgment = {"thread_id": ids["threadid"], "bucket": "fyi"}
    pane.call("inbox_save_curation", user="ada", judgments=[judgment])
    pane.call("update_triage_profile", user="ada", vips=[f"{PRIVATE}@example.org"])
    pane.call("pdf_request_signature", user="ada", doc_id=ids["docid"], placement=SPOT)
    grant = pane.service(Google).unseal(pane.node.mailboxes.of("ada")[0].inbox.sealed_grant)
    ada, key = Browser(pane).as_user("ada"), pane.key("ada")
    token = App(pane).connect(ada)["access_token"]

    assert ada.post("/settings/delete-account", account="bob").status_code == 422
    assert over_mcp(pane, key).status_code == 200
    assert "is deleted" in text_of(ada.post("/settings/delete-account", account=" Ada "))

    assert everything() == before
    for path in pane.home.glob("state.db*"):
        assert not re.search(rb"ada@|" + PRIVATE.encode(), path.read_bytes()), path
    with pytest.raises(GrantRevoked):
        pane.service(Google).oauth.refresh(grant)
    assert sent(account(pane.gmail, "ada@example.com")) == []
    assert pane.subjects(user="bob") == ["plain"]

    newcomer = Browser(pane).as_user("ada")
    assert newcomer.rest("services/get_triage_profile").json()["vips"] == []
    assert over_mcp(pane, key).status_code == over_mcp(pane, token).status_code == 401
    assert ada.get("/settings").url.path == "/sign-in"
