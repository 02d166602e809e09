from playwright.sync_api import expect

from tests.browser.looks import looks_right
from tests.browser.views import control, expect_subjects, open_thread, row
from tests.pane import mail

ANSWER = {"in_reply_to": "<1@example.org>", "references": "<1@example.org>"}


def search(view, page, text):
    view.get_by_label("Search mail").fill(text)
    page.keyboard.press("Enter")


def test_a_search_sorts_by_match_shows_the_passage_and_says_when_it_is_only_near(
    tab, page, site, deliver, check_accessibility
):
    deliver("Boiler repair", "The boiler repair is booked. The boiler man comes at nine.")
    deliver("Papers", "See the file.", files=[("quote.txt", "text/plain", b"One boiler, fitted.")])
    deliver("Weekend", "We walked along the coast all day. " * 20 + "Then the boiler gave out.")
    site.settle()
    view = tab.inbox("all")
    search(view, page, "boiler")
    expect_subjects(view, ["Weekend", "Papers", "Boiler repair"])
    expect(row(view, "Weekend").locator("mark")).to_have_text("boiler")
    expect(row(view, "Papers").locator(".matched")).to_have_text("quote.txt")
    control(view, "Best match").click()
    page.reload()
    expect(view.locator(".row .subject").first).to_have_text("Boiler repair")
    looks_right(page, check_accessibility, "search")
    control(view, "Newest").click()
    search(view, page, "boiler repair zebra")
    expect(view.locator(".notice")).to_contain_text("These come closest")
    expect(view.locator(".row .subject").first).to_have_text("Boiler repair")


def test_a_long_thread_is_one_row_and_opens_at_its_hit(tab, page, site, box, check_accessibility):
    box.deliver(mail("Plan", "Start.", message_id="<1@example.org>"), ["INBOX"], received_ms=10**12)
    for number in range(1, 60):
        copies = {"bcc": "cy@example.org", "reply_to": "desk@example.org"} if number == 20 else {}
        text = "The code is tangerine." if copies else f"Step {number}."
        raw = mail("Re: Plan", text, **ANSWER, **copies)
        box.deliver(raw, ["INBOX"], received_ms=10**12 + number * 1000)
    site.settle()
    view = tab.inbox("all")
    search(view, page, "plan")
    expect(view.locator(".range")).to_have_text("1 thread")
    search(view, page, "tangerine")
    expect(view.locator(".row mark")).to_have_text("tangerine")
    open_thread(view, "Re: Plan")
    page.reload()
    found = view.locator(".message.found")
    expect(found.get_by_text("The code is tangerine.")).to_be_in_viewport()
    found.locator(".recipients").click()
    expect(found.locator("dt")).to_have_text(["From", "Reply-To", "To", "Bcc", "Date"])
    expect(found.locator("dl")).to_contain_text("desk@example.org")
    looks_right(page, check_accessibility, "reader-at-hit")
