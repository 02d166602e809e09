from playwright.sync_api import expect

from tests.browser.looks import looks_right
from tests.pane import wait_until
from workers.outbox.approvals import Approvals


def test_a_person_rejects_one_send_and_approves_another(page, site, box, check_accessibility):
    site.service(Approvals).save_guards("me", needs_approval=True, allowed_recipients="")
    file = {"filename": "figures.csv", "mime_type": "text/csv", "data_base64": "YSxi"}
    for to, subject in (("spy@example.net", "<img src=x>"), ("Ana <ana@example.org>", "Figures")):
        body = "Hi Ana,\n\nHere are the figures that you asked for.\n\nAlex"
        draft = site.call("gmail_compose", to=to, subject=subject, body=body, attachments=[file])
        site.call("gmail_send", draft_id=draft["draft_id"])
    page.goto(site.sign_in_link("me") + "&next=/approvals")
    looks_right(page, check_accessibility, "approvals")

    page.get_by_role("listitem").filter(has_text="<img src=x>").get_by_role("link").click()
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing was sent")

    page.get_by_role("link", name="Review").click()
    looks_right(page, check_accessibility, "approval")
    with page.expect_download() as download:
        page.get_by_role("link", name="figures.csv").click()
    assert download.value.path().read_bytes() == b"a,b"
    page.get_by_role("button", name="Approve and send").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    [sent] = wait_until(lambda: [id for id in list(box.messages) if "SENT" in box.labels(id)])
    assert b"Subject: Figures" in box.raw(sent)
