from index.clock import DAY


def changes(page):
    return [
        (kind, entry["message"]["id"], entry.get("labelIds"))
        for record in page.get("history", [])
        for kind, entries in record.items()
        if kind not in ("id", "messages")
        for entry in entries
    ]


def test_history_gives_each_real_change_in_order(gmail, mailbox, letter):
    cursor = mailbox.history_id
    id = mailbox.deliver(letter())
    mailbox.modify(id, add=["UNREAD"], remove=["STARRED"])
    mailbox.modify(id, add=["TRASH"])
    mailbox.delete(id)

    page = gmail("history.list", startHistoryId=cursor)

    assert changes(page) == [
        ("messagesAdded", id, None),
        ("labelsAdded", id, ["TRASH"]),
        ("labelsRemoved", id, ["INBOX"]),
        ("messagesDeleted", id, None),
    ]
    assert gmail("history.list", startHistoryId=page["historyId"]).keys() == {"historyId"}
    only = gmail("history.list", startHistoryId=cursor, historyTypes=["messageDeleted"])
    assert changes(only) == [("messagesDeleted", id, None)]


def test_empty_pages_lose_no_record(simulator, gmail, mailbox, letter):
    cursor = mailbox.history_id
    ids = [mailbox.deliver(letter()) for _ in range(3)]
    simulator.faults.empty_history_pages = True

    pages = [gmail("history.list", startHistoryId=cursor, maxResults=2)]
    while token := pages[-1].get("nextPageToken"):
        pages.append(gmail("history.list", startHistoryId=cursor, maxResults=2, pageToken=token))

    assert [[id for _, id, _ in changes(page)] for page in pages] == [[], ids[:2], [], ids[2:]]


def test_bare_history_leaves_labels_off_messages(simulator, gmail, mailbox, letter):
    cursor = mailbox.history_id
    id = mailbox.deliver(letter())
    simulator.faults.bare_history = True

    [record] = gmail("history.list", startHistoryId=cursor)["history"]

    assert record["messagesAdded"] == [{"message": {"id": id, "threadId": id}}]


def test_an_expired_cursor_is_a_404_and_a_fresh_one_works(gmail, refusal, mailbox):
    cursor = gmail("getProfile")["historyId"]
    mailbox.expire_history()

    assert refusal("history.list", startHistoryId=cursor)[0] == 404
    assert changes(gmail("history.list", startHistoryId=gmail("getProfile")["historyId"])) == []


def test_history_lasts_a_week(refusal, mailbox, letter, clock):
    cursor = mailbox.history_id
    mailbox.deliver(letter())
    clock.advance(8 * DAY)

    assert refusal("history.list", startHistoryId=cursor)[0] == 404
