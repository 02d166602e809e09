from pathlib import Path

from index.errors import Conflict
from mailpane.client import Client, open_folder
from mailpane.settings import CONFIG_FILE, load_settings
from mailpane.terminal import say

HOME_FILES = ("secret.key", CONFIG_FILE)


def save(path: Path) -> None:
    path = path.expanduser().absolute()
    with Client("me") as client:
        asked = {"path": str(path), "home_files": HOME_FILES}
        done = client.request("POST", "owner/backup", asked)
    wrote = f"Wrote {done['path']}, with {_inboxes(done['inboxes'])}."
    say(f"{wrote} It holds mail and keys: keep it private.", *done["warnings"])
    if done["warnings"]:
        raise Conflict("This backup lacks some mail, so keep your earlier ones.")


def restore(path: Path) -> None:
    from workers.ops import restore as restoring

    settings, folder = open_folder()
    with folder.turn():
        if not folder.take():
            raise Conflict(f"Mailpane is running on {folder.home}. Stop it first.")
    try:
        # Restoring opens nothing that is sealed, so it needs no secret key.
        options = settings.node_options("", "")
        # Settings that were written for this installation may name its database.
        kept = CONFIG_FILE if (folder.home / CONFIG_FILE).exists() else None
        count = restoring.restore(options, path.expanduser(), [n for n in HOME_FILES if n != kept])
    finally:
        folder.release()
    say(
        f"Restored {_inboxes(count)} into {folder.home}.",
        "Sends, snoozes and changes to mail that were waiting are held for their users to decide.",
        "Keys, apps and users are as they were in the backup: end again any that you ended since.",
    )
    if load_settings().database_url != settings.database_url:
        say(
            f"The restored {CONFIG_FILE} names another database than the one that was filled. "
            "Remove its database_url before you start Mailpane."
        )


def hold() -> None:
    from workers.ops import restore as restoring

    settings, folder = open_folder()
    with folder.turn():
        if not folder.take():
            raise Conflict(f"Mailpane is running on {folder.home}. Stop it first.")
    try:
        count = restoring.hold(settings.node_options("", ""))
    finally:
        folder.release()
    say(f"Actions held for their users to decide: {count:,}.")


def _inboxes(count: int) -> str:
    return "1 inbox" if count == 1 else f"{count:,} inboxes"
