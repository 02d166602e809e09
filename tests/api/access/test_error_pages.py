from tests.api.access.people import Browser, text_of
from workers.mail.stats import Stats

HTML = {"Accept": "text/html, */*"}


def test_a_program_gets_json_even_if_its_library_asks_for_html(pane):
    with_key = HTML | {"Authorization": f"Bearer {pane.key()}"}
    for answer in (
        pane.http.get("/nowhere"),
        pane.http.get("/nowhere", headers=with_key),
        pane.http.post("/api/v1/services/show_inbox", headers=HTML),
    ):
        assert answer.json()["error"]["code"] in ("not_found", "unauthorized")
    assert "no page at this address" in text_of(pane.http.get("/nowhere", headers=HTML))


def test_an_unexpected_failure_is_a_page_that_names_the_request(pane, monkeypatch):
    monkeypatch.setattr(Stats, "of", lambda *_: 1 / 0)
    answer = Browser(pane).as_user("me").http.get("/insights", headers=HTML)
    assert answer.status_code == 500 and answer.headers["x-request-id"] in text_of(answer)
