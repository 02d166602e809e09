from tests.mailpane.commands.shell import until
from tests.pane import mail


def test_a_user_is_suspended_restored_and_deleted_from_a_node_that_is_not_theirs(fleet, account):
    a, b = fleet.start("a", "b")
    box = account(a, "ada")
    owner, other = fleet.owner("ada"), fleet.other("ada")

    def statuses():
        return [fleet.post(server, "ada", "show_inbox").status_code for server in (a, b)]

    assert statuses() == [200, 200]
    other.run("user", "suspend", "ada")
    assert statuses() == [401, 401]
    box.deliver(mail("Meanwhile"))
    other.run("user", "restore", "ada")
    assert statuses() == [200, 200]
    until(lambda: "Meanwhile" in fleet.subjects(other, "ada"))

    assert "ada is deleted" in other.run("user", "delete", "ada", "--yes")
    assert statuses() == [401, 401]
    assert not (owner.home / "inboxes" / box.inbox_id).exists()


def test_a_node_that_was_not_told_of_a_suspension_finds_it_and_keeps_it(node, google):
    a = node("a")
    box = google.add_mailbox("ada@example.com")
    a.link(box, "ada")
    a.node.stores.users.change("ada", suspended_at=a.clock())
    a.node.start()
    until(lambda: a.mailbox(box, "ada").is_suspended)
    assert a.post("show_inbox", user="ada").status_code == 401
    a.restart()
    assert a.mailbox(box, "ada").is_suspended
