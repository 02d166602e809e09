import json

from tests.mailpane.commands.shell import Shell, fetch, finish, write_mbox


def states(shell):
    return {one["id"]: one["state"] for one in json.loads(shell.run("user", "list", "--json"))}


def test_a_mistyped_user_is_named_its_nearest_and_only_some_commands_start_one(tmp_path):
    with Shell(tmp_path) as shell:
        shell.serve()
        shell.run("user", "add", "Ada@Example.com")
        shell.run("key", "create", "--user", "bo")
        shell.run("import", write_mbox(tmp_path / "old.mbox", "Old"), "--user", "cy")
        for command in ("open --no-browser", "inbox", "call list_inboxes", "key list", "export"):
            refusal = shell.fail(*command.split(), "--user", "ada@exmaple.com")
            assert "Did you mean ada@example.com?" in refusal
        assert "Did you mean ada@example.com?" in shell.fail("user", "suspend", "ada")
        assert "Google" in shell.fail("call", "gmail_connect", "--user", "di")
        assert set(states(shell)) == {"me", "ada@example.com", "bo", "cy", "di"}


def test_a_user_is_suspended_restored_and_deleted_only_after_confirming(tmp_path):
    with Shell(tmp_path) as shell:
        server = shell.serve()
        key = shell.run("key", "create", "--user", "bo", "--admin").strip()

        def status():
            return fetch("GET", f"{server.url}/metrics", headers={"X-API-KEY": key}).status_code

        def delete(typed):
            process = shell.start("user", "delete", "bo")
            process.stdin.write(typed)
            return process

        assert status() == 200
        shell.run("user", "suspend", "BO")
        assert status() == 401 and "suspended" in shell.run("user", "list")
        shell.run("user", "restore", "bo")
        unconfirmed = delete("y\n")
        unconfirmed.communicate()
        assert unconfirmed.returncode == 1 and status() == 200
        assert "bo is deleted" in finish(delete("bo\n"))
        assert status() == 401 and states(shell) == {"me": "active"}
