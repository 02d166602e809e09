"""The outside checkers need a newer Node, so only the server that they are aimed at runs here."""

import requests

from infra.checkers.check import serving


def test_the_checkers_server_answers_and_looks_up_no_host():
    with serving() as served, requests.Session() as client:
        client.trust_env = False
        client.headers.update({"X-API-Key": served.key, "Idempotency-Key": "one"})

        def call(tool, **arguments):
            return client.post(f"{served.url}/api/v1/services/{tool}", json=arguments).json()

        assert call("show_inbox", filter="all")["rows"]
        own_url = served.url.replace("127.0.0.1", "localhost")
        assert call("webhook_subscribe", url=own_url)["warnings"]
