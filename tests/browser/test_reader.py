import tarfile
from io import BytesIO

from PIL import Image
from playwright.sync_api import expect

from tests.browser.views import control, eventually, open_thread
from tests.data import public_data
from tests.pane import mail
from workers.safe_http import SafeHttp

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
DESIGNED = """<body style="background: #eee"><script>parent.postMessage({key: "#"}, "*")</script>
<p style="height: 900px" onclick="document.title = 'ran'">Welcome</p>
<img src="https://pictures.example/logo.png" alt="Logo">
<a href="https://shop.example/offer">The offer</a> <a href="mailto:help@shop.example">Write</a>"""


def test_mail_stays_text_and_its_links_and_images_wait_for_the_person(
    agent, page, site, box, monkeypatch
):
    asked, picture = [], BytesIO()
    Image.new("RGB", (7, 7)).save(picture, "PNG")

    def images(urls):
        asked.extend(urls)
        return dict.fromkeys(urls, ("image/png", picture.getvalue()))

    monkeypatch.setattr(site.service(SafeHttp), "images", images)
    box.deliver(
        mail(MARKUP, f"{MARKUP} https://ana.example/a", sender=f'"{MARKUP}" <a@example.org>')
    )
    box.deliver(mail("Offer", html=DESIGNED))
    site.settle()
    view = agent.inbox("all")

    open_thread(view, MARKUP)
    expect(view.locator(".text")).to_contain_text(MARKUP)
    expect(view.locator("img")).to_have_count(0)
    view.get_by_role("link").click()
    assert agent.heard("links") == ["https://ana.example/a"]
    page.keyboard.press("u")

    open_thread(view, "Offer")
    frame, inside = view.locator("iframe[style]"), view.frame_locator("iframe")
    eventually(page, lambda: 900 < frame.bounding_box()["height"] < 1200)
    assert frame.get_attribute("sandbox") == "allow-scripts"
    assert "postMessage({key" not in frame.get_attribute("srcdoc")
    assert asked == []
    control(view, "Show images").click()
    expect(inside.get_by_alt_text("Logo")).to_have_js_property("naturalWidth", 7)
    assert asked == ["https://pictures.example/logo.png"]
    inside.get_by_text("The offer").click()
    page.wait_for_function("heard.links.includes('https://shop.example/offer')")
    inside.get_by_text("Write").click()
    expect(view.get_by_label("To", exact=True)).to_have_value("help@shop.example")
    page.keyboard.press("Escape")
    inside.get_by_text("Welcome").click()
    page.keyboard.press("u")
    expect(view.locator(".reader")).to_be_hidden()


def test_no_request_leaves_when_real_newsletters_open(host, page, site, box):
    with tarfile.open(public_data("kinds/newsletters-modern.tar.gz")) as archive:
        # The small files are stubs.
        letters = [archive.extractfile(one).read() for one in archive if one.size > 20_000][::4]
    for raw in letters:
        box.deliver(raw)
    site.settle()
    requested, blocked = [], 0
    page.context.on("request", lambda request: requested.append(request.url))
    view = host.inbox("all")
    expect(view.locator(".row")).to_have_count(len(letters))
    for subject in view.locator(".subject").all_inner_texts():
        open_thread(view, subject)
        eventually(page, lambda: view.locator("iframe[style]").bounding_box()["height"] > 100)
        blocked += control(view, "Show images").count()
        control(view, "Back to the list").click()
    assert blocked >= 3
    assert [url for url in requested if not url.startswith(site.url)] == []
