import pytest
from playwright.sync_api import expect

from tests.browser.views import control, eventually, expect_subjects, open_thread, row, sent_mail
from tests.pane import mail

BOSS = "Bo Lund <bo@example.org>"
NEWS = {"sender": "Digest <news@example.net>", "list_unsubscribe": "<mailto:leave@example.net>"}


def test_a_person_filters_reads_archives_undoes_downloads_and_replies(
    host, page, site, box, deliver, check_accessibility
):
    deliver("Weekly digest", **NEWS)
    contract = deliver("Contract", sender=BOSS)
    first = deliver("Lunch", "Noon on Friday?", message_id="<1@example.org>")
    second = deliver(
        "Re: Lunch",
        "Here is the menu.\n\nOn Monday, Ana wrote:\n> Noon on Friday?",
        in_reply_to="<1@example.org>",
        references="<1@example.org>",
        files=[("menü.txt", "text/plain", b"Soup")],
    )
    site.settle()
    site.call("update_triage_profile", vips=["bo@example.org"])
    view, keys = host.inbox(), page.keyboard

    expect_subjects(view, ["Re: Lunch", "Contract"])
    expect(row(view, "Contract")).to_contain_text("VIP")
    expect(row(view, "Re: Lunch")).to_contain_text("You haven't replied")
    check_accessibility(view)
    control(view, "Newsletters 1").click()
    expect_subjects(view, ["Weekly digest"])
    control(view, "All 3").click()
    expect_subjects(view, ["Re: Lunch", "Contract", "Weekly digest"])

    keys.press("e")
    expect_subjects(view, ["Contract", "Weekly digest"])
    eventually(page, lambda: "INBOX" not in box.labels(first) | box.labels(second))
    control(view, "Undo").click()
    expect_subjects(view, ["Re: Lunch", "Contract", "Weekly digest"])
    eventually(page, lambda: "INBOX" in box.labels(first) & box.labels(second))

    keys.type("j#")
    expect(view.get_by_role("dialog")).to_contain_text("Trash VIP mail?")
    check_accessibility(view)
    keys.press("Escape")
    expect(view.get_by_role("dialog")).to_be_hidden()
    expect(row(view, "Contract")).to_be_visible()
    keys.press("#")
    control(view.get_by_role("dialog"), "Trash").click()
    eventually(page, lambda: "TRASH" in box.labels(contract))

    open_thread(view, "Re: Lunch")
    last = view.locator(".message").last
    expect(last.locator(".text")).to_have_text("Here is the menu.")
    control(last, "Show quoted text").click()
    expect(last.locator(".text")).to_contain_text("> Noon on Friday?")
    eventually(page, lambda: "UNREAD" not in box.labels(first) | box.labels(second))
    assert site.call("gmail_get_focused_email")["message_count"] == 2
    assert host.downloaded(view.get_by_title("Download menü.txt")) == ("menü.txt", b"Soup")

    keys.press("r")
    expect(view.get_by_label("Message", exact=True)).to_be_focused()
    keys.type("See you there")
    check_accessibility(view)
    keys.press("Control+Enter")
    sent = sent_mail(page, box)
    assert (sent["to"], sent["subject"]) == ("Ana <ana@example.org>", "Re: Lunch")
    assert sent.get_body(["plain"]).get_content().splitlines()[0] == "See you there"
    expect(view.locator(".message")).to_have_count(3)
    expect(view.locator(".composer")).to_be_hidden()


def test_the_keys_select_star_label_snooze_and_search(tab, page, site, box, deliver):
    label = box.create_label("Travel")
    one, two, three = (deliver(subject) for subject in ("One", "Two", "Three"))
    site.settle()
    site.mailbox(box).provider.refresh_labels()
    view, keys = tab.inbox("all"), page.keyboard
    expect_subjects(view, ["Three", "Two", "One"])

    keys.type("xjxs")
    expect(view.get_by_role("img", name="Starred")).to_have_count(2)
    keys.press("l")
    view.get_by_label("Filter", exact=True).fill("trav")
    keys.press("Enter")
    eventually(page, lambda: {"STARRED", label} <= box.labels(two) & box.labels(three))
    assert box.labels(one) == {"INBOX", "UNREAD"}
    keys.press("b")
    view.get_by_role("button", name="Tomorrow").click()
    expect_subjects(view, ["One"])
    eventually(page, lambda: "INBOX" not in box.labels(two))
    keys.type("zz")
    eventually(page, lambda: box.labels(two) == {"INBOX", "UNREAD", "STARRED"})

    keys.type("/two")
    keys.press("Enter")
    expect_subjects(view, ["Two"])
    keys.press("!")
    eventually(page, lambda: "SPAM" in box.labels(two))
    page.go_back()
    expect_subjects(view, ["Three", "One"])
    keys.press("?")
    expect(view.get_by_role("dialog")).to_contain_text("Report spam")


def test_a_change_shows_before_the_answer_and_goes_if_refused(tab, page, site, deliver):
    deliver("Kept")
    site.settle()
    view, held = tab.inbox(), []
    page.route("**/inbox_view_action", lambda route: held.append(route))
    page.expected_errors.append("503")
    row(view, "Kept").hover()
    control(row(view, "Kept"), "Archive").click()
    expect(view.get_by_text("All clear")).to_be_visible()
    eventually(page, lambda: held)[0].fulfill(status=503, json={"error": {"message": "Not now."}})
    expect(view.locator(".toast")).to_have_text("Nothing was changed. Not now.")
    expect_subjects(view, ["Kept"])


def test_a_sender_made_a_vip_meanwhile_is_still_asked_about(agent, page, site, box, deliver):
    id = deliver("Contract", sender=BOSS)
    site.settle()
    view = agent.inbox()
    expect_subjects(view, ["Contract"])
    site.call("update_triage_profile", vips=["@example.org"])
    page.keyboard.press("e")
    expect(view.get_by_role("dialog")).to_contain_text("Archive VIP mail?")
    assert site.subjects() == ["Contract"]
    page.keyboard.press("Enter")
    eventually(page, lambda: "INBOX" not in box.labels(id))


def test_new_mail_appears_without_moving_the_cursor_and_trouble_is_told(
    tab, page, site, google, box, deliver, check_accessibility
):
    deliver("Earlier")
    site.settle()
    page.emulate_media(color_scheme="dark")
    view = tab.inbox()
    expect_subjects(view, ["Earlier"])
    deliver("Later")
    site.settle()
    google.revoke(box.address)
    site.settle()
    expect_subjects(view, ["Later", "Earlier"])
    expect(view.locator(".row.cursor")).to_contain_text("Earlier")
    expect(view.locator(".notice")).to_contain_text("me@example.com is disconnected")
    expect(control(view, "Reconnect")).to_be_visible()
    check_accessibility(view)


def test_inboxes_are_switched_and_paged_on_a_phone(tab, page, site, google, deliver):
    work = google.add_mailbox("work@example.com")
    for number in range(52):
        work.deliver(mail(f"Note {number} {'long' * 40}", to=work.address), ["INBOX"])
    deliver("At home")
    site.link(work)
    page.set_viewport_size({"width": 360, "height": 700})
    view = tab.inbox("all")
    expect(view.locator(".row")).to_have_count(50)
    assert view.evaluate("() => document.querySelector('.rows').scrollWidth") <= 360
    control(view, "Next page").click()
    expect(view.locator(".row")).to_have_count(3)
    control(view, "All inboxes").click()
    view.get_by_role("dialog").get_by_role("button", name="me@example.com").click()
    expect_subjects(view, ["At home"])


def test_the_ranking_opens_in_its_order_and_tells_the_model_what_is_open(
    agent, page, site, deliver, check_accessibility
):
    deliver("Urgent", "Can you sign today?", sender=BOSS)
    deliver("Receipt", sender="no-reply@example.net")
    site.settle()
    view = agent.show("gmail_curate_inbox", theme="dark", text_only=True)
    expect_subjects(view, ["Urgent", "Receipt"])
    assert view.evaluate("() => getComputedStyle(document.body).colorScheme") == "dark"
    check_accessibility(view)
    open_thread(view, "Urgent")
    assert agent.result["threads"][0]["thread_id"] in agent.heard("context")[-1]
    assert eventually(page, lambda: agent.call("gmail_get_focused_email")["subject"]) == "Urgent"
    page.evaluate("() => bridge.teardownResource({})")
    assert not agent.call("gmail_get_focused_email")["focused"]


def test_a_thread_keeps_its_place_while_it_is_read(tab, page, site, deliver):
    deliver("Second", sender=BOSS)
    deliver("First")
    site.settle()
    view = tab.inbox("ranked")
    expect_subjects(view, ["First", "Second"])
    open_thread(view, "First")
    expect(control(view, "Needs you 1")).to_be_visible()
    assert site.call("gmail_curate_inbox")["threads"][0]["subject"] == "Second"
    assert view.locator(".row .subject").all_inner_texts() == ["First", "Second"]


def test_triage_clears_a_newsletter_keeps_rules_and_stamps_the_time(
    agent, page, site, box, deliver, check_accessibility
):
    issues = [deliver(f"Issue {number}", **NEWS) for number in range(2)]
    site.settle()
    view = agent.show("triage", pane="Newsletters")
    control(view, "Archive all (2)").click()
    eventually(page, lambda: not any("INBOX" in box.labels(id) for id in issues))
    check_accessibility(view)
    control(view, "Unsubscribe").click()
    control(view.get_by_role("dialog"), "Unsubscribe").click()
    expect(view.get_by_label("To", exact=True)).to_have_value("leave@example.net")
    control(view, "Save and close").click()

    control(view, "Rules & VIPs").click()
    adder = view.get_by_role("textbox", name="Add a VIP")
    adder.fill("nonsense")
    adder.press("Enter")
    expect(view.locator(".toast")).to_contain_text("neither an address nor an @domain")
    expect(adder).to_have_value("nonsense")
    site.call("update_triage_profile", vips=["@example.com"])
    adder.fill(" Bo@Example.org ")
    adder.press("Enter")
    expect(view.locator(".chip")).to_have_text(["@example.com", "bo@example.org"])
    view.get_by_label("Days until sent mail is waiting").fill("5")
    page.keyboard.press("Tab")
    eventually(page, lambda: site.call("get_triage_profile")["waitingDays"] == 5)
    check_accessibility(view)

    control(view, "Finish triage").click()
    expect(view.get_by_text("Nothing has arrived since your last triage.")).to_be_visible()
    assert site.mailbox(box).inbox.triaged_at


def test_no_inbox_and_a_failure_each_have_a_way_on(agent, site, google, check_accessibility):
    view = agent.inbox()
    control(view, "Connect Gmail").click()
    assert agent.heard("links")[0].startswith(google.url)
    view = agent.show("show_inbox", filter="urgent")
    expect(view.get_by_role("alert")).to_contain_text("This list cannot be shown")
    check_accessibility(view)
    control(view, "All").click()
    expect(view.get_by_text("No inbox yet")).to_be_visible()


@pytest.mark.parametrize("spelling", ["inbox", "inboxId"])
def test_the_view_shows_the_inbox_that_the_model_named(agent, site, box, google, deliver, spelling):
    work = google.add_mailbox("work@example.com")
    deliver("At home")
    deliver("At work", to=work)
    view = agent.show("show_inbox", **{spelling: site.link(work)})
    expect_subjects(view, ["At work"])


def test_settings_show_the_inboxes_and_lead_to_the_page(agent, site, box, check_accessibility):
    view = agent.show("webhook_settings")
    expect(view.get_by_role("listitem")).to_contain_text(["me@example.com"])
    expect(view.get_by_text("Up to date")).to_be_visible()
    check_accessibility(view)
    control(view, "Open settings").click()
    assert agent.heard("links") == [f"{site.url}/settings"]
