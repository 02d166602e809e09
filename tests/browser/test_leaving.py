import pytest
from playwright.sync_api import expect

from index.clock import DAY
from tests.browser.looks import looks_right
from tests.pane import ME, mail, wait_until
from tests.workers.outbox.letters import compose, later
from workers.ops import restore


@pytest.fixture
def snoozed(site, box):
    subjects = ("Renew the permit", "<b>Dentist</b> on Tuesday")
    ids = [box.deliver(mail(subject)) for subject in subjects]
    site.settle()
    wait_until(lambda: len(site.subjects()) == 2)
    for word in ("permit", "dentist"):
        site.call("triage_messages", action="snooze", query=word, until=later(site, DAY))
    wait_until(lambda: not any("INBOX" in box.labels(id) for id in ids))
    return ids


def test_a_disconnect_says_what_it_will_do_and_then_what_it_did(
    page, site, box, snoozed, check_accessibility
):
    draft = compose(site, subject="See you on Friday")
    site.call("gmail_send", draft_id=draft["draft_id"], send_at=later(site, DAY))
    page.goto(site.sign_in_link("me") + "&next=/settings")
    inboxes = page.locator("#inboxes")
    inboxes.get_by_text("Disconnect…").click()
    expect(inboxes).to_contain_text("2 snoozed messages will be put back in the inbox first")
    expect(inboxes).to_contain_text("“See you on Friday”")

    page.expected_errors.append("409")
    site.gmail.faults.down = True
    page.get_by_role("button", name=f"Disconnect {ME}").click()
    expect(page.get_by_role("alert")).to_contain_text("2 snoozed messages would stay archived")
    expect(page.get_by_role("button", name="Disconnect anyway")).to_be_visible()
    looks_right(page, check_accessibility, "disconnect-refused")

    site.gmail.faults.down = False
    site.gmail.faults.fail("revoke", 503)
    page.get_by_role("button", name="Try again").click()
    expect(inboxes).to_contain_text("2 snoozed messages were put back in the inbox")
    expect(inboxes).to_contain_text("Google did not confirm")
    looks_right(page, check_accessibility, "disconnected")
    assert all("INBOX" in box.labels(id) for id in snoozed)


def test_held_snoozes_are_kept_with_one_click(page, site, snoozed, check_accessibility):
    site.settle()
    assert restore.hold(site.node.options) == 2
    page.goto(site.sign_in_link("me") + "&next=/settings")
    expect(page.locator("#held")).to_contain_text("“<b>Dentist</b> on Tuesday”")
    looks_right(page, check_accessibility, "held")
    page.get_by_role("button", name="Keep all snoozes").click()
    expect(page.locator("#held")).to_contain_text("No change is held.")
    states = [one["state"] for one in site.call("get_triage_activity")["actions"]]
    assert states.count("scheduled") == 2
