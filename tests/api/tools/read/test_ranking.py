from tests.pane import ME, mail


def ranked(pane, **arguments):
    pane.settle()
    return pane.call("gmail_curate_inbox", **arguments)["threads"]


def test_threads_of_all_inboxes_are_ranked_together_without_newsletters(google, pane, box):
    work = google.add_mailbox("work@example.net")
    work_id = pane.link(work)
    box.deliver(mail("Read", to="team@example.com"), ["INBOX"])
    work.deliver(mail("Question", "Can you sign this?", to=work.address))
    box.deliver(mail("Copied", to="team@example.com", cc=ME))
    box.deliver(mail("Sale", sender="shop@shop.example"), ["INBOX", "CATEGORY_PROMOTIONS"])
    box.deliver(mail("Archived"), ["UNREAD"])
    threads = ranked(pane)
    assert [one["subject"] for one in threads] == ["Question", "Copied", "Read"]
    assert threads[0]["inbox_id"] == work_id and "You haven't replied" in threads[0]["reasons"]
    assert ranked(pane, limit=2) == threads[:2]
    assert [one["subject"] for one in ranked(pane, query="cc:me@example.com")] == ["Copied"]


def test_a_ranked_thread_shows_its_last_message_its_labels_and_its_draft(pane, box):
    thread = box.deliver(mail("Plan"), ["INBOX", "UNREAD", box.create_label("To Do")])
    pane.clock.advance(60)
    last = box.send(mail("Re: Plan", "On it.", sender=ME, to="ana@example.org"), thread)
    pane.clock.advance(60)
    draft = box.save_draft(mail("Re: Plan", "More.", sender=ME), thread_id=thread)
    [entry] = ranked(pane)
    assert (entry["thread_id"], entry["message_id"], entry["snippet"]) == (thread, last, "On it.")
    assert [chip["name"] for chip in entry["labels"]] == ["Unread", "To Do"]
    assert (entry["has_draft"], entry["draft_id"]) == (True, draft)


def test_a_done_thread_returns_when_new_mail_arrives_in_it(pane, box):
    thread = box.deliver(mail("Plan"), ["INBOX", box.create_label("MCP/Done")])
    assert ranked(pane) == []
    box.deliver(mail("Re: Plan"), thread_id=thread)
    assert [one["subject"] for one in ranked(pane)] == ["Re: Plan"]


def test_renaming_a_label_in_gmail_changes_the_ranking(pane, box):
    label = box.create_label("Later")
    box.deliver(mail("Labelled"), ["INBOX", label])
    box.deliver(mail("Unread"))
    assert ranked(pane)[0]["subject"] == "Unread"
    box.rename_label(label, "Needs Reply")
    pane.clock.advance(300)
    assert ranked(pane)[0]["subject"] == "Labelled"
