"""The command line. Each command imports what it needs, so that `--help` is quick."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from index.errors import Refusal

DEFAULT_PORT = 8000

app = typer.Typer(
    help="Gmail for AI agents and their people, answered from a local index.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback with local variables would print mail and secrets.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
key_app = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
app.add_typer(key_app, name="key")
config_app = typer.Typer(help="Show and change settings.", no_args_is_help=True)
app.add_typer(config_app, name="config")
node_app = typer.Typer(help="See and change the nodes of a cluster.", no_args_is_help=True)
app.add_typer(node_app, name="node")
user_app = typer.Typer(help="List, add, suspend, restore and delete users.", no_args_is_help=True)
app.add_typer(user_app, name="user")

User = Annotated[str, Option(help="Whose mail. See `mailpane user list`.")]
AnyUser = Annotated[str, Option(help="Whose mail. A new name starts a user.")]
UserName = Annotated[str, Argument(help="The user's name or address.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Setting = Annotated[str, Argument(help="Such as poll_seconds or MAILPANE_POLL_SECONDS.")]
Addresses = Annotated[
    list[str] | None,
    Option("--address", help="An address of the mail's owner; repeatable. Otherwise inferred."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mailpane {version('mailpane')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    port: Annotated[
        int | None, Option(min=0, max=65535, help=f"{DEFAULT_PORT} if free, else any.")
    ] = None,
    mbox: Annotated[Path | None, Option(help="Serve this mail in place of the sample.")] = None,
    addresses: Addresses = None,
    imap: Annotated[
        bool, Option("--imap", help="Serve the mail from a private Dovecot, by IMAP and SMTP.")
    ] = False,
) -> None:
    """Run everything against a simulated Gmail, with new mail arriving."""
    from mailpane.commands import demo

    demo.run((DEFAULT_PORT, 0) if port is None else (port,), mbox, addresses or [], imap)


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
) -> None:
    """Serve REST and MCP, and keep mail in sync."""
    from mailpane.commands import serve

    serve.run(host, port)


@app.command()
def connect(
    user: AnyUser = "me",
    address: Annotated[str | None, Option(help="The account that Google should offer.")] = None,
    browser: Annotated[bool, Option(help="Open the link as well as printing it.")] = True,
    imap: Annotated[
        str, Option(metavar="ADDRESS", help="Connect this address by IMAP and SMTP, not Gmail.")
    ] = "",
    imap_server: Annotated[str, Option(metavar="HOST:PORT", help="Otherwise looked up.")] = "",
    smtp_server: Annotated[str, Option(metavar="HOST:PORT", help="Otherwise looked up.")] = "",
    login: Annotated[str, Option(help="The login name, if it is not the address.")] = "",
    smtp_login: Annotated[str, Option(help="The login name for SMTP, if it differs.")] = "",
    name: Annotated[str, Option(help="Your name, for the mail that you send.")] = "",
    aliases: Annotated[
        list[str] | None, Option("--alias", help="A further address of yours; repeatable.")
    ] = None,
    password_stdin: Annotated[
        bool, Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
) -> None:
    """Link a Gmail account in the browser, or any other with --imap."""
    from mailpane.commands import connect, connect_imap

    servers = {"imap_server": imap_server, "smtp_server": smtp_server}
    typed = servers | {"login": login, "smtp_login": smtp_login, "name": name}
    if imap:
        connect_imap.run(user, {"address": imap, "aliases": aliases or [], **typed}, password_stdin)
    elif password_stdin or aliases or any(typed.values()):
        raise Refusal("These options go with --imap ADDRESS.")
    else:
        connect.run(user, address, browser)


@app.command("open")
def open_in_browser(
    user: User = "me",
    browser: Annotated[bool, Option(help="Open the link as well as printing it.")] = True,
) -> None:
    """Print a link that signs a browser in, once."""
    from mailpane.commands import sign_in

    sign_in.run(user, browser)


@app.command("import")
def import_mail(
    paths: Annotated[
        list[Path], Argument(help="mbox files (also .gz or .zip), Maildirs or mail folders.")
    ],
    user: AnyUser = "me",
    name: Annotated[str | None, Option(help="The inbox's name.")] = None,
    addresses: Addresses = None,
    labels: Annotated[
        list[str] | None,
        Option("--label", help="What a Takeout label stands for, as Innboks=inbox; repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make an inbox from saved mail, such as a Google Takeout."""
    from mailpane.commands import import_mail

    import_mail.run(user, paths, name, addresses or [], labels or [], as_json)


@app.command()
def brief(
    inbox: Annotated[str | None, Option(help="A name, address or id. Otherwise all.")] = None,
    time_zone: Annotated[
        str | None, Option("--time-zone", "--timezone", help="An IANA name, such as Europe/Oslo.")
    ] = None,
    limit: Annotated[int, Option(help="Rows to show in each section, 1 to 50.")] = 10,
    user: User = "me",
    as_json: AsJson = False,
) -> None:
    """Show what you owe, wait for and have promised, and what is due."""
    from mailpane.commands import brief

    brief.run(user, {"inbox": inbox, "timeZone": time_zone, "limit": limit}, as_json)


@app.command()
def inbox(
    inbox: Annotated[str | None, Option(help="A name, address or id. Otherwise all.")] = None,
    filter: Annotated[
        str, Option(help="needs, reply, vip, newsletters, all, today, since or waiting.")
    ] = "needs",
    since: Annotated[str | None, Option(help="An ISO date or time.")] = None,
    time_zone: Annotated[
        str | None, Option("--time-zone", "--timezone", help="An IANA name, such as Europe/Oslo.")
    ] = None,
    sort: Annotated[str | None, Option(help="date or score.")] = None,
    group: Annotated[str | None, Option(help="message or thread.")] = None,
    offset: Annotated[int, Option(help="Rows to skip.")] = 0,
    limit: Annotated[int, Option(help="Rows to show, 1 to 50.")] = 25,
    user: User = "me",
    as_json: AsJson = False,
) -> None:
    """Show mail as a table."""
    from mailpane.commands import inbox as command

    arguments = {
        "inbox": inbox,
        "filter": filter,
        "since": since,
        "timeZone": time_zone,
        "sort": sort,
        "group": group,
        "offset": offset,
        "limit": limit,
    }
    command.run(user, {k: v for k, v in arguments.items() if v is not None}, as_json)


@app.command()
def call(
    tool: Annotated[str, Argument(help="The tool's name.")],
    arguments: Annotated[str, Argument(help="A JSON object, or - to read one from stdin.")] = "{}",
    user: User = "me",
    idempotency_key: Annotated[
        str | None, Option(help="Repeating a change with the same key does not repeat it.")
    ] = None,
) -> None:
    """Call any tool, and print its JSON result."""
    from mailpane.commands import call

    call.run(user, tool, arguments, idempotency_key)


@app.command()
def mcp(
    user: AnyUser = "me",
    toolsets: Annotated[
        str,
        Option(help="Tools to list: all, or some of mail,drafts,curation,pdf,settings."),
    ] = "",
    send_to_anyone: Annotated[
        bool,
        Option(
            "--send-to-anyone",
            help="Do not ask before mail goes to someone you have never written to.",
        ),
    ] = False,
) -> None:
    """Serve MCP on stdin and stdout."""
    from mailpane.commands import mcp

    mcp.run(user, toolsets, send_to_anyone)


@app.command()
def doctor(
    fix: Annotated[bool, Option("--fix", help="Repair what can be repaired.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the set-up and the data, and say what to do."""
    from mailpane.commands import doctor

    doctor.run(fix, as_json)


@app.command()
def export(
    folder: Annotated[Path, Argument(help="Where to write.")] = Path("mailpane-export"),
    user: User = "me",
    inbox: Annotated[str | None, Option(help="A name, address or id. Otherwise all.")] = None,
    all_users: Annotated[bool, Option("--all-users", help="Every inbox on this node.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the index's tables as Parquet files."""
    from mailpane.commands import export

    export.run(folder, user, inbox, all_users, as_json)


@app.command()
def backup(file: Annotated[Path, Argument(help="The file to write.")]) -> None:
    """Write all data to one file, while serving or not."""
    from mailpane.commands import backup

    backup.save(file)


@app.command()
def restore(file: Annotated[Path, Argument(help="A file from `mailpane backup`.")]) -> None:
    """Fill an empty data folder and database from a backup."""
    from mailpane.commands import backup

    backup.restore(file)


@app.command("hold-waiting")
def hold_waiting() -> None:
    """After restoring the database by other means, hold the changes and sends that waited in it."""
    from mailpane.commands import backup

    backup.hold()


@node_app.command("drain")
def drain_node() -> None:
    """Hand this node's users to the others, files and all."""
    from mailpane.commands import node

    node.drain()


@node_app.command("stop-waiting")
def stop_waiting(user: User = "me") -> None:
    """Give up a user's imported mail that is on a lost disk."""
    from mailpane.commands import node

    node.stop_waiting(user)


@node_app.command("list")
def list_nodes(as_json: AsJson = False) -> None:
    """List the cluster's nodes."""
    from mailpane.commands import node

    node.show(as_json)


@config_app.command("show")
def show_config(as_json: AsJson = False) -> None:
    """Print every setting but the secrets."""
    from mailpane.commands import config

    config.show(as_json)


@config_app.command("get")
def get_config(key: Setting, as_json: AsJson = False) -> None:
    """Print one setting."""
    from mailpane.commands import config

    config.get(key, as_json)


# So that a negative number reaches the check, and is not taken for a flag.
@config_app.command("set", context_settings={"ignore_unknown_options": True})
def set_config(
    key: Setting,
    value: Annotated[str, Argument(help="null restores the default; - reads stdin.")],
    as_json: AsJson = False,
) -> None:
    """Check a value, and save it in config.toml."""
    from mailpane.commands import config

    config.change(key, value, as_json)


@key_app.command("create")
def create_key(
    user: AnyUser = "me",
    name: Annotated[str, Option(help="Shown in the record of who did what.")] = "Default",
    admin: Annotated[bool, Option("--admin", help="Give it every scope.")] = False,
    read_only: Annotated[bool, Option("--read-only", help="Allow only the read tools.")] = False,
    no_send: Annotated[bool, Option("--no-send", help="Allow everything but sending.")] = False,
    ask_first: Annotated[
        bool, Option("--ask-first", help="Ask before mail goes to someone new.")
    ] = False,
    expires_in_days: Annotated[int | None, Option(min=1, help="Otherwise it lasts.")] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from mailpane.commands import keys

    keys.create(user, name, admin, read_only, no_send, expires_in_days, ask_first)


@key_app.command("list")
def list_keys(user: User = "me", as_json: AsJson = False) -> None:
    """List a user's keys."""
    from mailpane.commands import keys

    keys.show(user, as_json)


@key_app.command("revoke")
def revoke_key(
    key: Annotated[str, Argument(help="The key's id, its prefix, or the key.")], user: User = "me"
) -> None:
    """End a key at once, with the keys and webhooks that came from it."""
    from mailpane.commands import keys

    keys.revoke(user, key)


@user_app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the users, and who is suspended."""
    from mailpane.commands import user

    user.show(as_json)


@user_app.command("add")
def add_user(name: UserName) -> None:
    """Start a user with no mail."""
    from mailpane.commands import user

    user.add(name)


@user_app.command("suspend")
def suspend_user(name: UserName) -> None:
    """Stop a user's access, sync and sends. Nothing is deleted."""
    from mailpane.commands import user

    user.change("suspend", name)


@user_app.command("restore")
def restore_user(name: UserName) -> None:
    """End a suspension. Sends whose time has passed are held."""
    from mailpane.commands import user

    user.change("restore", name)


@user_app.command("delete")
def delete_user(
    name: UserName,
    yes: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
    force: Annotated[
        bool, Option("--force", help="Even if their waiting changes cannot reach Gmail.")
    ] = False,
) -> None:
    """Erase all that Mailpane holds for a user."""
    from mailpane.commands import user

    user.delete(name, yes, force)


def main() -> None:
    # SIGTERM unwinds as Ctrl-C does, so that files are closed and locks released.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        app(prog_name="mailpane")
    except (Refusal, OSError) as error:
        from mailpane.terminal import note

        note(f"mailpane: {error}")
        sys.exit(1)
