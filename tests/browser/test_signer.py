import pytest
from playwright.sync_api import expect

from tests.api.access.people import App, Browser
from tests.browser.hosts import Agent, Tab
from tests.browser.views import control, sent_mail
from tests.pane import mail
from tests.workers.pdf import poppler, samples

PLACE = {"field_name": "sign here"}


@pytest.fixture
def form(site, box):
    """A form that came by mail, filled in. Gives its thread and its document."""
    box.deliver(mail("Form", files=[("form.pdf", "application/pdf", samples.application())]))
    site.settle()
    [row] = site.call("show_inbox")["rows"]
    [file] = site.call("get_message", messageId=row["messageId"])["attachments"]
    source = {"message_id": row["messageId"], "attachment_id": file["partId"]}
    doc_id = site.call("pdf_open", source=source)["doc_id"]
    site.call("pdf_edit", doc_id=doc_id, ops=[{"op": "set_field", "name": "f2", "value": "Łódź"}])
    return row["threadId"], doc_id


@pytest.fixture
def app(page, site, host_script):
    """A host that the person let in on the consent page, and that may send."""
    token = App(site).connect(Browser(site, site.http).as_user("me"))["access_token"]
    site.http.cookies.clear()
    return Agent(page, site, host_script, token=token)


def sign(view, name):
    view.get_by_label("Your full name").fill(name)
    expect(control(view, "Sign")).to_be_disabled()
    view.get_by_label("I agree").check()
    control(view, "Sign").click()


def test_a_form_from_mail_is_filled_signed_and_sent_back(app, page, box, form, check_accessibility):
    agent, (thread_id, doc_id) = app, form
    view = agent.show("pdf_request_signature", doc_id=doc_id, placement=PLACE)
    expect(view.locator(".signature-box")).to_have_text("Sign here")
    sheet, stamp = (
        view.locator(".page").bounding_box(),
        view.locator(".signature-box").bounding_box(),
    )
    points = 400 / sheet["width"]
    corner = (stamp["x"] - sheet["x"]) * points, 300 - (stamp["y"] - sheet["y"]) * points
    assert corner == pytest.approx((100, 80), abs=2)
    check_accessibility(view)
    sign(view, "Zoë Müller")
    control(view, "Tell your agent").click()
    assert "I have signed" in agent.heard("messages")[0]

    draft = agent.call("gmail_reply_to_thread", thread_id=thread_id, body="Signed, as asked.")
    view = agent.show("pdf_export", doc_id=doc_id, destination={"draft_id": draft["draft_id"]})
    expect(view.locator(".file")).to_contain_text("form-signed.pdf")
    control(view, "Send").click()
    control(view, "Yes, send it").click()  # The form's sender was never written to.
    [file] = sent_mail(page, box).iter_attachments()
    [seal] = poppler.signatures(file.get_content())
    assert seal["intact"] and seal["whole"]
    text = poppler.text(file.get_content())
    assert "Zoë Müller" in text and "Łódź" in text


def test_a_host_with_a_key_leads_to_the_page_which_signs_only_what_it_showed(
    agent, page, site, form, check_accessibility
):
    _, doc_id = form
    view = agent.show("pdf_request_signature", doc_id=doc_id, placement=PLACE)
    expect(view.get_by_label("Your full name")).to_be_hidden()
    control(view, "Sign in your browser").click()
    [url] = agent.heard("links")
    Tab(page, site)
    page.goto(url)
    expect(page.locator(".signature-box")).to_be_visible()
    check_accessibility(page)

    site.call("pdf_request_signature", doc_id=doc_id, cancel=True)
    site.call("pdf_edit", doc_id=doc_id, ops=[{"op": "set_field", "name": "f2", "value": "Oslo"}])
    site.call("pdf_request_signature", doc_id=doc_id, placement=PLACE)
    page.expected_errors.append("409")
    sign(page, "Zoë Müller")
    expect(page.get_by_role("alert")).to_contain_text("changed after it was shown")

    control(page, "Show it again").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    sign(page, "Zoë Müller")
    expect(page.get_by_text("By Zoë Müller")).to_be_visible()
    attempt = site.call("pdf_read", doc_id=doc_id)["signing_attempts"][-1]
    assert (attempt["outcome"], attempt["record"]["channel"]) == ("signed", "web")


def test_a_host_that_drops_the_token_leads_to_the_page(app, site, form):
    _, doc_id = form
    view = app.show("pdf_request_signature", text_only=True, doc_id=doc_id, placement=PLACE)
    control(view, "Sign in your browser").click()
    assert app.heard("links") == [f"{site.url}/sign/{doc_id}"]
