"""Writing in the inbox: no words live only in the page, and "Sent" is said only when it is so."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.browser.looks import looks_right
from tests.browser.views import control, eventually, open_thread, sent_mail
from tests.pane import ME, mail
from tests.workers.outbox.letters import compose, later
from workers.outbox.approvals import Approvals

SLOW_UNDO = pytest.mark.parametrize("site_options", [{"undo_send_seconds": 60}])


@pytest.fixture
def box(google, site):
    box = google.add_mailbox(ME, "Noor Vale", aliases=["sales@example.com"])
    box.send_as[ME] = {"signature": "<div>Noor Vale<br>Firm Ltd</div>"}
    box.send_as["sales@example.com"] = {"signature": "The sales desk", "displayName": "Sales"}
    box.inbox_id = site.link(box)
    return box


@pytest.fixture
def thread(box, site):
    people = {"to": f"{ME}, Bo Lee <bo@example.org>", "cc": "cy@example.org"}
    id = box.deliver(mail("Fee", "Is 480 EUR acceptable?", message_id="<1@example.org>", **people))
    site.settle()
    return id


@pytest.fixture
def view(tab, thread):
    view = tab.inbox("all")
    expect(view.locator(".row")).to_have_count(1)
    return view


def body(view):
    return view.get_by_label("Message", exact=True)


def field(view, label):
    return view.get_by_label(label, exact=True)


def drafts(site):
    ids = [one["draft_id"] for one in site.call("gmail_list_drafts")["drafts"]]
    return [site.call("gmail_get_draft", draft_id=id) for id in ids]


def saved(view, site):
    expect(view.locator(".composer footer")).to_contain_text("Saved")
    [draft] = drafts(site)
    return draft


def begin(view, words, to="bo@example.org"):
    view.page.keyboard.press("c")
    field(view, "To").fill(to)
    field(view, "Subject").fill("Plan")
    body(view).fill(words)


def test_a_formatted_mail_goes_from_an_alias_to_a_suggested_person(
    view, page, box, check_accessibility
):
    keys = page.keyboard
    keys.press("c")
    expect(view.locator(".signature")).to_contain_text("Firm Ltd")
    keys.type("an")
    expect(view.get_by_role("option", name="ana@example.org")).to_be_visible()
    looks_right(page, check_accessibility, "composer-suggestions")
    keys.press("Enter")
    expect(field(view, "To")).to_have_value("Ana <ana@example.org>, ")
    field(view, "Subject").fill("Plan")
    body(view).click()
    keys.type("It is ")
    keys.press("Control+b")
    keys.type("urgent")
    control(view, "Bold").click()
    keys.type(":\n")
    control(view, "Bulleted list").click()
    keys.type("one\ntwo ")
    keys.press("Control+k")
    field(view, "Web or email address").fill("example.org/plan")
    keys.press("Enter")
    expect(view.locator(".composer footer")).to_contain_text("Saved")
    field(view, "From").select_option(label="Sales <sales@example.com>")
    expect(view.locator(".signature")).to_contain_text("The sales desk")
    page.reload()
    expect(body(view).locator("li")).to_have_count(2)
    looks_right(page, check_accessibility, "composer")
    control(view, "Send").click()
    sent = sent_mail(page, box)
    assert (sent["from"], sent["to"]) == ("Sales <sales@example.com>", "Ana <ana@example.org>")
    html = sent.get_body(["html"]).get_content()
    assert re.search(
        r'(?s)<b>urgent</b>.*<li>one.*href="https://example.org/plan".*sales desk', html
    )
    assert "Firm Ltd" not in html
    expect(view.locator(".toast")).to_have_text("Sent")


def test_a_saved_draft_moves_to_the_inbox_that_is_chosen(view, page, site, google, box):
    work = google.add_mailbox("work@example.com", "Work")
    site.link(work)
    begin(view, "Hello")
    view.locator("[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": b"1"})
    saved(view, site)
    field(view, "From").select_option(label="Work <work@example.com>")
    eventually(page, lambda: work.drafts and not box.drafts)
    draft = saved(view, site)
    assert (draft["body"], draft["attachments"][0]["filename"]) == ("Hello", "a.txt")


def test_a_reply_is_switched_to_all_and_quotes_the_message_that_was_chosen(
    view, page, site, box, thread, check_accessibility
):
    box.deliver(mail("Re: Fee", "Any news?", sender="di@example.org"), thread_id=thread)
    site.settle()
    page.reload()
    view.locator(".row .subject").click()
    control(view, "Reply to this message").first.click()
    expect(field(view, "To")).to_have_value("Ana <ana@example.org>")
    body(view).fill("Yes.")
    saved(view, site)
    page.reload()
    control(view, "Reply to all").click()
    expect(field(view, "Cc")).to_have_value("cy@example.org")
    control(view, "Show the quoted message").click()
    expect(view.locator(".composer blockquote")).to_contain_text("480 EUR")
    looks_right(page, check_accessibility, "reply")
    control(view, "Reply to one").click()
    expect(field(view, "Cc")).to_have_value("")
    control(view, "Reply to all").click()
    control(view, "Send").click()
    sent = sent_mail(page, box)
    assert sent["to"] == "Ana <ana@example.org>, Bo Lee <bo@example.org>"
    assert (sent["cc"], sent["in-reply-to"]) == ("cy@example.org", "<1@example.org>")
    assert re.fullmatch(r"(?s)Yes\..*Firm Ltd.*> Is 480.*", sent.get_body(["plain"]).get_content())
    expect(view.locator(".message")).to_have_count(3)


def test_a_forward_is_autosaved_and_leaves_the_reply_box_alone(
    view, page, site, check_accessibility
):
    open_thread(view, "Fee")
    page.keyboard.type("fboss@example.org, kim@")
    body(view).fill("Too much?")
    draft = saved(view, site)
    assert (draft["to"], draft["body"]) == ("boss@example.org", "Too much?")
    view.locator("[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": b"1"})
    control(view, "Send").click()
    expect(view.get_by_role("alert")).to_have_text("“kim@” is not an email address.")
    expect(view.locator(".composer")).to_have_count(1)
    control(view, "Save and close").click()
    expect(view.locator(".toast")).to_contain_text("without “kim@”")
    expect(view.locator(".other-draft")).to_contain_text("boss@example.org")
    looks_right(page, check_accessibility, "saved-forward")
    page.keyboard.press("r")
    expect(field(view, "To")).to_have_value("Ana <ana@example.org>")
    view.locator(".other-draft").click()
    expect(field(view, "Subject")).to_have_value("Fwd: Fee")


@SLOW_UNDO
def test_a_send_is_undone_also_after_a_reload_and_an_empty_one_asks_first(view, page, site, box):
    begin(view, "")
    control(view, "Send").click()
    expect(view.get_by_role("dialog")).to_contain_text("no text")
    control(view, "Cancel").click()
    body(view).fill("Oops")
    for reloads in (False, True):
        control(view, "Send").click()
        expect(view.locator(".toast")).to_contain_text("Sending…")
        if reloads:
            page.reload()
        control(view, "Undo").click()
        expect(body(view)).to_have_text("Oops")
        assert ([one["state"] for one in drafts(site)], box.sent) == (["draft"], [])


def test_a_send_that_gmail_refuses_is_never_called_sent(view, google, box):
    google.faults.fail("drafts.send", 400)
    begin(view, "Hello")
    control(view, "Send").click()
    expect(view.locator(".composer .notice")).to_contain_text("Not sent.")
    expect(view.locator(".toast")).to_contain_text("Not sent.")
    expect(body(view)).to_have_text("Hello")
    assert box.sent == []


def test_words_typed_offline_are_saved_on_reconnecting(view, page, site):
    page.expected_errors.append("ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    begin(view, "In a tunnel")
    expect(view.locator(".composer .notice")).to_contain_text("Not saved yet")
    body(view).fill("Still in a tunnel")
    page.context.set_offline(False)
    assert saved(view, site)["body"] == "Still in a tunnel"


@pytest.mark.parametrize("reloads", [False, True])
def test_a_first_save_whose_answer_is_lost_leaves_one_draft(view, page, site, reloads):
    page.expected_errors.append("ERR_FAILED")
    page.route("**/gmail_compose", lambda route: (route.fetch(), route.abort()))
    begin(view, "One")
    expect(view.locator(".composer .notice")).to_contain_text("Not saved yet")
    body(view).fill("One, two")
    if reloads:
        page.reload()
    page.unroute_all(behavior="wait")
    assert saved(view, site)["body"] == "One, two"


def test_an_agents_edit_shows_at_once_and_edits_of_different_lines_are_joined(view, page, site):
    page.expected_errors.append("409")
    begin(view, "Hi Bo,\nNoon?\nNoor")
    ref = {"draft_id": saved(view, site)["draft_id"]}
    site.call("gmail_update_draft", body="Hi Bo,\nOne?\nNoor", **ref)
    expect(body(view)).to_contain_text("One?")
    body(view).press("Control+End")
    page.keyboard.type(" Vale")
    site.call("gmail_update_draft", body="Dear Bo,\nOne?\nNoor", cc="cy@example.org", **ref)
    expect(body(view)).to_contain_text("Dear Bo")
    page.keyboard.type("!")
    draft = saved(view, site)
    assert (draft["body"], draft["cc"]) == ("Dear Bo,\nOne?\nNoor Vale!", "cy@example.org")


@pytest.mark.parametrize("choice", ["Save as a new draft", "Close without saving"])
def test_a_draft_that_is_gone_is_saved_anew_or_closed(
    view, page, site, choice, check_accessibility
):
    page.expected_errors.append("40[49]")
    begin(view, "One")
    draft_id = saved(view, site)["draft_id"]
    body(view).fill("Two")
    site.call("gmail_discard_draft", draft_id=draft_id)
    expect(control(view, choice)).to_be_visible()
    looks_right(page, check_accessibility, "gone")
    control(view, choice).click()
    if choice.startswith("Save"):
        assert saved(view, site)["body"] == "Two"
    else:
        expect(view.locator(".composer")).to_have_count(0)


def test_a_scheduled_reply_keeps_its_cancel_and_says_when_it_is_held(
    view, page, site, thread, check_accessibility
):
    ref = {"draft_id": site.call("gmail_reply_to_thread", thread_id=thread, body="Yes")["draft_id"]}
    site.call("gmail_send", send_at=later(site, 3600), **ref)
    open_thread(view, "Fee")
    expect(control(view, "Cancel and edit")).to_be_visible()
    site.call("gmail_update_draft", body="No", **ref)
    notice = view.locator(".composer .notice")
    expect(notice).to_contain_text("changed after it was scheduled")
    expect(notice).not_to_contain_text("gmail_")
    expect(body(view)).to_have_text("No")
    looks_right(page, check_accessibility, "held")


def test_an_approval_shows_formatting_and_hides_nothing(tab, page, site, box, check_accessibility):
    site.service(Approvals).save_guards("me", needs_approval=True, allowed_recipients="")
    words = "**Fees**\n\n- [The list](https://example.org/fees)\n\n| A | B |\n|-|-|\n| 1 | 2 |"
    draft = compose(site, body=words, format="markdown")
    page.goto(site.call("gmail_send", draft_id=draft["draft_id"])["approval_url"])
    expect(page.locator(".formatted strong")).to_have_text("Fees")
    expect(page.locator(".formatted li")).to_have_text("The list (https://example.org/fees)")
    expect(page.locator("pre")).to_be_hidden()
    looks_right(page, check_accessibility, "approval-formatted")
    site.call("gmail_update_draft", draft_id=draft["draft_id"], body="Hi\n\n[x]: # (unseen)")
    page.reload()
    expect(page.get_by_text("unseen")).to_be_visible()
    html = '<p hidden>unseen</p><img src="https://example.org/a" onerror="x()"><script>x()</script>'
    box.save_draft(mail(to="bo@example.org", html=html), draft["draft_id"])
    page.reload()
    expect(page.locator(".formatted")).to_have_text("unseen [Picture: https://example.org/a]")


@pytest.mark.parametrize("seed", [1, 2])
def test_no_word_is_lost_in_a_random_walk_of_two_writers(view, page, site, seed):
    page.expected_errors += ["409", "ERR_INTERNET_DISCONNECTED"]
    begin(view, "start")
    ref, words = {"draft_id": saved(view, site)["draft_id"]}, ["start"]
    chance = random.Random(seed)

    def person(word):
        body(view).press(chance.choice(["Control+Home", "Control+End"]))
        page.keyboard.insert_text(f" {word} ")
        words.append(word)

    def agent(word):
        draft = site.call("gmail_get_draft", **ref)
        text = chance.choice([f"{word}\n{draft['body']}", f"{draft['body']} {word}"])
        if site.post("gmail_update_draft", body=text, revision=draft["revision"], **ref).is_success:
            words.append(word)

    def offline(word):
        page.context.set_offline(True)
        person(word)
        page.context.set_offline(False)

    def look(_):
        page.evaluate("dispatchEvent(new Event('focus'))")
        page.wait_for_timeout(100)

    def agrees():
        if control(view, "Keep both").is_visible():
            control(view, "Keep both").click()
        look(None)
        stored = site.call("gmail_get_draft", **ref)["body"].split()
        return stored == body(view).inner_text().split() and set(stored) == set(words)

    for step in range(16):
        chance.choice([person, person, agent, agent, offline, look, lambda _: page.reload()])(
            f"w{step}"
        )
    eventually(page, agrees)
    assert len(drafts(site)) == 1


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", "Mine"), ("Use the other", "Theirs")])
def test_a_clash_outlives_a_reload_until_it_is_decided(
    view, page, site, choice, kept, check_accessibility
):
    page.expected_errors.append("409")
    begin(view, "One")
    draft_id = saved(view, site)["draft_id"]
    body(view).fill("Mine")
    site.call("gmail_update_draft", draft_id=draft_id, body="Theirs")
    expect(view.locator(".notice q")).to_have_text("Theirs")
    page.reload()
    expect(body(view)).to_have_text("Mine")
    looks_right(page, check_accessibility, "clash")
    control(view, choice).click()
    assert saved(view, site)["body"] == kept


def test_z_cancels_the_send_that_was_just_scheduled_and_no_older_change(
    view, page, site, box, thread
):
    page.keyboard.press("e")
    eventually(page, lambda: "INBOX" not in box.labels(thread))
    begin(view, "Later")
    control(view, "Send later").click()
    view.get_by_role("button", name="Tomorrow").click()
    expect(view.locator(".toast")).to_contain_text("Sends")
    page.keyboard.press("z")
    expect(body(view)).to_have_text("Later")
    assert [one["state"] for one in drafts(site)] == ["draft"] and "INBOX" not in box.labels(thread)
