import time
from contextlib import closing

import pytest

from tests.api.access.people import App, over_mcp
from tests.pane import Pane
from tests.programs import RedisServer, redis_url  # noqa: F401


def left(answer):
    return answer.status_code, answer.headers.get("x-ratelimit-remaining")


def test_each_answer_tells_of_the_tightest_window_and_a_429_says_when_to_return(pane):
    pane.restart(rate_limit="100/minute;3/hour")
    started = time.time()
    answers = [pane.post("get_message", messageId="none"), *map(pane.post, ["list_inboxes"] * 3)]
    assert [left(one) for one in answers] == [(404, "2"), (200, "1"), (200, "0"), (429, "0")]
    for headers in (answers[0].headers, answers[3].headers):
        reset, remaining = int(headers["x-ratelimit-reset"]), headers["x-ratelimit-remaining"]
        assert started + 3600 <= reset <= time.time() + 3601
        assert headers["ratelimit"] == f"limit=3, remaining={remaining}, reset={reset}"
        assert headers["ratelimit-policy"] == "100;w=60, 3;w=3600"
        assert headers["x-ratelimit-limit"] == "3"
    assert answers[3].json()["error"]["code"] == "rate_limited"
    assert 3300 < int(answers[3].headers["retry-after"]) <= 3600
    assert "retry-after" not in answers[2].headers

    assert left(pane.post("list_inboxes", user="ada")) == (200, "2")
    assert left(pane.http.get("/health")) == (200, None)


def test_refused_requests_cost_nothing_so_waiting_as_told_is_enough(pane):
    pane.restart(rate_limit="1/second;40/hour")
    answers = [pane.post("list_inboxes") for _ in range(41)]
    time.sleep(int(next(one for one in answers if one.is_error).headers["retry-after"]))
    assert pane.post("list_inboxes").is_success


def test_a_browser_is_counted_by_user_and_strangers_by_address(pane, me):
    cookies = me.http.cookies
    pane.restart(rate_limit="2/hour")
    me.__init__(pane)
    me.http.cookies = cookies
    assert [me.rest("services/list_inboxes").status_code for _ in range(3)] == [200, 200, 429]
    guess = {"X-API-KEY": "sk_live_guess"}
    assert pane.http.get("/api/v1/auth/me", headers=guess).status_code == 401
    assert pane.http.post("/register", json={}).status_code == 400
    assert pane.http.post("/token").status_code == 429
    assert pane.http.get("/api/v1/auth/me", headers=guess).status_code == 429
    assert pane.post("list_inboxes").is_success


def test_mcp_is_counted_by_key_with_rest_by_app_and_for_strangers_by_address(pane, me):
    key, apps = pane.key(), [App(pane).connect(me)["access_token"] for _ in range(2)]
    pane.restart(rate_limit="2/hour")
    assert left(pane.http.get("/api/v1/auth/me", headers={"X-API-KEY": key})) == (200, "1")
    assert [left(over_mcp(pane, key)) for _ in range(2)] == [(200, "0"), (429, "0")]
    assert [over_mcp(pane, "sk_live_wrong").status_code for _ in range(3)] == [401, 401, 429]
    for token in apps:
        assert [over_mcp(pane, token).status_code for _ in range(3)] == [200, 200, 429]


def test_no_limit_means_no_headers(pane):
    assert left(pane.post("list_inboxes")) == (200, None)


@pytest.mark.parametrize("stranger", [False, True])
def test_servers_share_their_count_through_redis(google, tmp_path, redis_url, stranger):  # noqa: F811
    options = {"rate_limit": "3/hour", "redis_url": redis_url}
    with closing(Pane(google, tmp_path / "home", **options)) as pane:
        headers = {} if stranger else {"X-API-KEY": pane.key()}
        counts = []
        for _ in range(4):
            counts.append(left(pane.http.get("/api/v1/auth/me", headers=headers)))
            pane.restart()
    status = 401 if stranger else 200
    assert counts == [(status, "2"), (status, "1"), (status, "0"), (429, "0")]


def test_without_its_redis_a_server_counts_by_itself(pane):
    with RedisServer() as redis:
        pane.restart(rate_limit="2/hour", redis_url=redis.url)
        assert pane.post("list_inboxes").is_success
    assert [pane.post("list_inboxes").status_code for _ in range(3)] == [200, 200, 429]
