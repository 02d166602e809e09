import uuid

import pytest


@pytest.fixture
def admin(pane):
    """Calls a tool with an admin key."""

    def call(tool, status=200, **arguments):
        headers = {"X-API-KEY": pane.key("root", "admin"), "Idempotency-Key": uuid.uuid4().hex}
        response = pane.http.post(f"/api/v1/services/{tool}", json=arguments, headers=headers)
        assert response.status_code == status, response.text
        return response.json() if status == 200 else response.json()["error"]["message"]

    return call
