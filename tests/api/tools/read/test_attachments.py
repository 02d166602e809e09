import base64
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from email import message_from_string, policy
from random import Random

import pytest

from api.downloads import file_response
from index import byte_budget
from index.clock import DAY, MINUTE
from tests.ingest.mime.test_reading import file, multipart, part
from tests.pane import mail, wait_until
from workers.mail import originals


@pytest.fixture
def attach(pane, box):
    def attach(name="a.txt", mime_type="text/plain", data=b"Text"):
        id = box.deliver(mail(files=[(name, mime_type, data)]))
        pane.settle()
        return {"inboxId": box.inbox_id, "messageId": id, "partId": "1"}

    return attach


def download(pane, ref):
    return pane.http.get(pane.call("attachment_link", **ref)["url"])


def test_a_file_in_signed_mail_keeps_its_name_and_its_id_for_good(pane, box):
    content = multipart("mixed", part("text/plain", "Enclosed"), file("filename=contract.pdf"))
    signature = part("application/pkcs7-signature; name=smime.p7s", "sig")
    id = box.deliver(multipart("signed", content, signature))
    pane.settle()
    [message] = pane.call("gmail_get_thread", thread_id=id)["messages"]
    ids = {one["filename"]: one["attachment_id"] for one in message["attachments"]}
    assert list(ids) == ["contract.pdf", "smime.p7s"]
    pane.clock.advance(DAY)
    pane.restart()
    got = pane.call("gmail_get_attachment", message_id=id, attachment_id=ids["contract.pdf"])
    assert base64.b64decode(got["data_base64"], validate=True) == b"%PDF\x00\xff"


def test_a_message_that_is_only_a_file_can_be_downloaded(pane, box):
    id = box.deliver(file("filename=scan.pdf"))
    pane.settle()
    [listed] = pane.call("get_message", messageId=id)["attachments"]
    assert download(pane, {"messageId": id, "partId": listed["partId"]}).content == b"%PDF\x00\xff"


@pytest.mark.parametrize(
    ("name", "mime_type", "data", "text"),
    [
        ("a.txt", "text/plain", "Grüße".encode("latin-1"), "Grüße"),
        ("a.html", "text/html", b"<p>Hi<script>go()</script></p>", "Hi"),
        ("a.zip", "application/zip", b"PK", None),
    ],
)
def test_a_file_comes_as_text_where_it_has_any(pane, attach, name, mime_type, data, text):
    got = pane.call("get_attachment", **attach(name, mime_type, data))
    assert (got["filename"], got["size"], got["text"]) == (name, len(data), text)
    assert pane.http.get(got["url"]).content == data


def test_a_damaged_pdf_says_so_and_can_still_be_downloaded(pane, attach):
    got = pane.call("get_attachment", **attach("a.pdf", "application/pdf", b"%PDF-nothing"))
    assert got["text"] is None and "damaged" in got["warnings"][0]
    assert pane.http.get(got["url"]).content == b"%PDF-nothing"


def test_a_wrong_part_id_is_answered_with_the_right_ones(pane, attach):
    ref = attach("plan.txt") | {"partId": "9"}
    for tool in ("get_attachment", "attachment_link"):
        assert "1 (plan.txt)" in pane.refusal(404, tool, **ref)


def test_a_messages_only_file_needs_no_part_id(pane, box):
    logo = part("image/png; name=logo.png", "x", "Content-ID: <logo>")
    bill, terms = (part(f"text/csv; name={name}.csv", name) for name in ("bill", "terms"))
    one, two = (box.deliver(multipart("mixed", logo, bill, *more)) for more in ([], [terms]))
    none = box.deliver(mail())
    pane.settle()
    assert pane.call("get_attachment", messageId=one)["text"] == "bill"
    assert pane.call("get_attachment", messageId=one, partId="")["text"] == "bill"
    assert "1 (bill.csv), 2 (terms.csv)" in pane.refusal(422, "get_attachment", messageId=two)
    assert "no attachment" in pane.refusal(404, "get_attachment", messageId=none)


def test_a_download_carries_the_files_name(pane, attach):
    for name in ["Отчёт за май 🎉.pdf", 'a; "b" 100%.pdf', "請求書" * 20 + ".pdf"]:
        answer = download(pane, attach(name, "application/pdf"))
        disposition = answer.headers["content-disposition"]
        assert disposition.isascii()
        extended = disposition[disposition.index("filename*") :]
        parsed = message_from_string(f"Content-Disposition: a; {extended}", policy=policy.default)
        assert parsed.get_filename() == name
        assert answer.headers["content-type"] == "application/pdf"


@pytest.mark.parametrize("mime_type", ["text/html", "image/svg+xml", "text/javascript"])
def test_a_download_cannot_run_as_a_page(pane, attach, mime_type):
    headers = download(pane, attach("page", mime_type, b"<script>go()</script>")).headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment;")
    assert headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in headers["content-security-policy"]


def test_a_link_lasts_five_minutes_and_cannot_be_altered(pane, attach):
    url = pane.call("attachment_link", **attach())["url"]
    pane.clock.advance(5 * MINUTE - 1)
    assert pane.http.get(url).content == b"Text"
    altered = url[:-20] + ("B" if url[-20] == "A" else "A") + url[-19:]
    for wrong in (altered, url[:-8], url[:-8] + "é"):
        assert pane.http.get(wrong).status_code == 404
    pane.clock.advance(1)
    assert pane.http.get(url).status_code == 404


def test_a_large_file_arrives_whole(pane, attach):
    data = Random(1).randbytes(3_000_000)
    answer = download(pane, attach("a.bin", "application/octet-stream", data))
    assert (answer.content, answer.headers["content-length"]) == (data, "3000000")


def test_a_download_that_waits_for_its_reader_holds_no_copy_in_memory(tmp_path):
    tracemalloc.start()
    try:
        response = file_response("a.bin", "a/b", bytes(10_000_000), tmp_path)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert response.headers["content-length"] == "10000000"
    assert held < 5_000_000
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_gmail_cannot_give_is_refused_with_the_reason(google, pane, box, attach):
    ref = attach()
    google.faults.down = True
    assert "Try again" in pane.refusal(503, "get_attachment", **ref)
    google.faults.clear()
    pane.clock.advance(120)
    box.delete(ref["messageId"])
    assert download(pane, ref).status_code == 404


def test_readers_of_one_message_share_one_fetch(google, pane, box, attach):
    ref = attach()
    google.latency = 0.1
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: pane.call("get_attachment", **ref)["text"], range(4)))
    assert texts == ["Text"] * 4
    assert box.fetched[ref["messageId"]] == 2  # The other was the sync's.


def test_large_messages_are_fetched_one_at_a_time(google, pane, attach, monkeypatch):
    first, second = attach(), attach()
    monkeypatch.setattr(originals, "COPIES", 10**6)
    monkeypatch.setattr(byte_budget, "WAIT_SECONDS", 0)
    asked, go_on = [], threading.Event()
    google.faults.before("messages.get", lambda method: (asked.append(method), go_on.wait(30)))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(pane.call, "get_attachment", **first)
        wait_until(lambda: asked)
        refused = pane.post("get_attachment", **second)
        go_on.set()
    assert (slow.result()["text"], refused.status_code) == ("Text", 503)
    assert pane.call("get_attachment", **second)["text"] == "Text"
