from tests.pane import mail, options_for


def test_with_another_key_an_inbox_asks_to_be_reconnected_and_the_right_key_heals_it(
    google, pane, box
):
    box.deliver(mail("Before"))
    pane.settle()
    pane.restart(secret_key="another secret, just as long as the first one")
    box.deliver(mail("After"))
    [inbox] = pane.call("list_inboxes")["inboxes"]
    assert inbox["state"] == "needs_reconnect" and not pane.call("gmail_status")["connected"]
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"]) == (1, False) and "secret key" in page["warnings"][0]

    pane.restart(secret_key=options_for(google, pane.home).secret_key)
    pane.settle()
    assert pane.call("show_inbox")["total"] == 2 and pane.call("gmail_status")["connected"]
