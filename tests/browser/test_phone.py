"""A phone: a narrow screen, and a finger for a pointer."""

import pytest
from playwright.sync_api import expect

from tests.browser.looks import looks_right
from tests.browser.views import control, open_thread, toast

WIDE = """<table width="700" style="min-width: 700px"><tr><td colspan="2">
<img src="https://pictures.example/top.png" width="700" height="160"
alt="Spring &amp; <sale>"></td></tr>
<tr><td width="350"><div style="width: 340px; font-size: 15px">Seeds are half price.</div></td>
<td width="350" style="font-size: 15px">Bulbs arrive on Monday, and the shop opens early.</td>
</tr></table>"""
SMALL_TARGETS = """() => [...document.querySelectorAll("button, a, label.pick, label.all")]
    .map((one) => [one.getAttribute("aria-label") ?? one.textContent, one.getBoundingClientRect()])
    .filter(([, box]) => box.width && Math.min(box.width, box.height) < 43.5)
    .map(([name]) => name)"""


@pytest.fixture
def context_options():
    return {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def test_targets_fit_a_finger_and_wide_mail_stays_readable(
    tab, page, site, deliver, check_accessibility
):
    deliver(
        "Spring sale", "Could you order by Friday?", html=WIDE + "<p>Could you order by Friday?</p>"
    )
    site.settle()
    view = tab.brief()
    expect(view.locator(".row")).to_have_count(1)
    assert page.evaluate(SMALL_TARGETS) == []
    open_thread(view, "Spring sale")
    expect(view.locator("iframe[style]")).to_be_visible()
    inside = view.frame_locator("iframe")
    for text in ("Seeds are", "Bulbs arrive"):
        size, right = inside.get_by_text(text).evaluate(
            """(one) => [parseFloat(getComputedStyle(one).fontSize) * one.currentCSSZoom,
                         one.getBoundingClientRect().right - innerWidth]"""
        )
        assert size >= 12 and right <= 1
    # A picture that a browser shows as broken has no size of its own.
    assert inside.locator("img").evaluate("(one) => one.decode().then(() => one.naturalWidth)") > 0
    assert page.evaluate(SMALL_TARGETS) == []
    assert view.locator(".reader .bar").evaluate("(bar) => bar.scrollWidth") <= 360
    control(view, "More actions").tap()
    control(view.get_by_role("dialog"), "Star").tap()
    expect(toast(view)).to_have_text("Starred")
    assert page.evaluate(SMALL_TARGETS) == []
    looks_right(page, check_accessibility, "phone-reader")
