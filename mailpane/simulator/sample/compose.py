"""Writes one turn of a thread as a message. By hand, as `email.message` is 20 times too slow."""

from base64 import b64encode, encodebytes
from email.utils import formatdate
from html import escape
from time import gmtime, strftime
from typing import NamedTuple

from mailpane.simulator.sample import attachments
from mailpane.simulator.sample.cast import Cast, Person
from mailpane.simulator.sample.stories import Story, Turn, stories

_COLOURS = ("#1f4e79", "#8a3b12", "#23614a", "#5b3a8c", "#9c2444", "#30363d")
_DAEMON = Person("Mail Delivery Subsystem", "", "mailer-daemon@mx.example.net")


class Thread(NamedTuple):
    """All that is needed to write any of a thread's messages."""

    address: str
    story: int
    seed: int
    crowd: int
    """How many people each circle has."""
    times_ms: tuple[int, ...]


def compose(thread: Thread, position: int) -> bytes:
    story = stories()[thread.story]
    turn = story.turns[position]
    cast = Cast(thread.address, story.circle, thread.seed, thread.crowd, thread.times_ms[0])
    if story.sender:
        cast.people["a"] = Person(story.sender[0], story.sender[0], story.sender[1])
    subject = story.subject.format_map(cast)
    subject = subject[0].upper() + subject[1:]
    text = _text(thread, story, position, cast)
    body = _body(thread, story, turn, cast, subject, text)
    headers = "\n".join(_headers(thread, story, position, cast, subject))
    return f"{headers}\nMIME-Version: 1.0\n{body}".replace("\n", "\r\n").encode()


def _text(thread: Thread, story: Story, position: int, cast: Cast) -> str:
    text = ""
    for n, turn in enumerate(story.turns[: position + 1]):
        own = turn.text.format_map(cast)
        if turn.extra != "bounce":
            own += cast.people[turn.speaker].signature
        if n and turn.extra not in ("away", "bounce"):
            author = cast.people[story.turns[n - 1].speaker]
            when = strftime("%a, %d %b %Y at %H:%M", gmtime(thread.times_ms[n - 1] // 1000))
            quoted = text.replace("\n", "\n> ")
            own += f"\n\nOn {when}, {author.name} <{author.address}> wrote:\n> {quoted}"
        text = own
    return text


def _headers(thread: Thread, story: Story, position: int, cast: Cast, subject: str) -> list[str]:
    turn = story.turns[position]
    author = _DAEMON if turn.extra == "bounce" else cast.people[turn.speaker]
    domain = author.address.rpartition("@")[2]
    ids = [f"<{thread.seed:x}.{n}@mail.example>" for n in range(position + 1)]
    lines = [] if turn.speaker == "me" else [f"Delivered-To: {thread.address}"]
    lines += [
        f"Date: {formatdate(thread.times_ms[position] // 1000).replace('-0000', '+0000')}",
        f"Message-ID: {ids[-1]}",
        f"From: {_mailbox(author)}",
    ]
    if story.form == "list":
        posting = story.list_id.replace(".", "@", 1)
        subject = f"[{posting.partition('@')[0]}] {subject}"
        lines += [
            f"To: {posting}",
            f"List-Id: <{story.list_id}>",
            f"List-Post: <mailto:{posting}>",
            f"List-Unsubscribe: <mailto:leave-{posting}>",
            "Precedence: list",
        ]
    else:
        roles = dict.fromkeys(["me", "a", *(other.speaker for other in story.turns)])
        to, *cc = (_mailbox(cast.people[role]) for role in roles if role != turn.speaker)
        lines += [f"To: {to}", *(f"Cc: {copied}" for copied in cc)]
    if position:
        lines += [f"In-Reply-To: {ids[-2]}", "References: " + "\n ".join(ids[:-1])]
    if story.form == "newsletter":
        lines += [
            f"List-Id: <news.{domain}>",
            f"List-Unsubscribe: <https://{domain}/unsubscribe/{thread.seed:x}>",
            "List-Unsubscribe-Post: List-Unsubscribe=One-Click",
            "Precedence: bulk",
        ]
    elif story.form == "notice":
        lines.append("Auto-Submitted: auto-generated")
    if turn.extra == "bounce":
        subject = "Delivery Status Notification (Failure)"
        lines += ["Return-Path: <>", "Auto-Submitted: auto-replied"]
    elif turn.extra == "away":
        subject = f"Automatic reply: {subject}"
        lines.append("Auto-Submitted: auto-replied")
    elif position:
        subject = f"Re: {subject}"
    return [*lines, f"Subject: {_encoded(subject)}"]


def _body(thread: Thread, story: Story, turn: Turn, cast: Cast, subject: str, text: str) -> str:
    body = _written("plain", text)
    if story.form in ("newsletter", "notice"):
        page = _page(thread, story, cast.people["a"], subject, text)
        body = _multipart("alternative", body, _written("html", page))
    name = turn.filename.format_map(cast)
    match turn.extra:
        case "pdf":
            file = _file("application/pdf", name, attachments.pdf(subject))
        case "csv":
            file = _file("text/csv", name, attachments.csv(thread.seed))
        case "invite":
            event = attachments.invitation(
                subject.removeprefix("Invitation: "),
                cast.meeting(),
                cast.people["a"].address,
                thread.address,
                f"{thread.seed:x}@calendar.example",
            )
            file = _file("text/calendar; method=REQUEST", "invite.ics", event)
        case "png":
            page = escape(text).replace("\n", "<br>\n")
            page = f'<div>{page}</div>\n<p><img src="cid:chart@mail.example" alt="Chart"></p>'
            image = _file("image/png", name, attachments.bar_chart(), "inline")
            body = _multipart("alternative", body, _written("html", page))
            return _multipart("related", body, f"Content-ID: <chart@mail.example>\n{image}")
        case "bounce":
            status = (
                "Content-Type: message/delivery-status\n\nReporting-MTA: dns; mx.example.net\n\n"
                f"Final-Recipient: rfc822; {cast.people['a'].address}\n"
                "Action: failed\nStatus: 5.2.2\n"
            )
            return _multipart("report; report-type=delivery-status", body, status)
        case _:
            return body
    return _multipart("mixed", body, file)


def _page(thread: Thread, story: Story, sender: Person, subject: str, text: str) -> str:
    """A paragraph of several lines has its first as a heading."""
    colour = _COLOURS[len(sender.address) % len(_COLOURS)]
    site = f"https://{sender.address.rpartition('@')[2]}"
    blocks = []
    for paragraph in escape(text).split("\n\n"):
        heading, _, rest = paragraph.partition("\n")
        blocks.append(f"<h2>{heading}</h2>\n<p>{rest}</p>" if rest else f"<p>{heading}</p>")
    footer = f"{escape(sender.name)} · 12 Quay Street"
    if story.form == "newsletter":
        footer += f' · <a href="{site}/unsubscribe/{thread.seed:x}">Unsubscribe</a>'
    content = "\n".join(blocks)
    return f"""<!doctype html>
<html><head><meta charset="utf-8"><title>{escape(subject)}</title>
<style>h2{{font-size:18px;margin:22px 0 4px;color:{colour}}} p{{margin:0 0 14px}}</style></head>
<body style="margin:0;background:#f3f1ec;font:16px/1.5 Georgia,serif;color:#222">
<table role="presentation" align="center" cellpadding="24" cellspacing="0"
 style="max-width:600px;width:100%;background:#fff">
<tr><td style="background:{colour};color:#fff;font-size:22px">{escape(sender.name)}</td></tr>
<tr><td>{content}
<p><a href="{site}/{thread.seed % 99991}" style="color:{colour}">Open on the web</a></p></td></tr>
<tr><td style="font:12px sans-serif;color:#666">{footer}</td></tr>
</table></body></html>"""


def _written(subtype: str, text: str) -> str:
    return (
        f"Content-Type: text/{subtype}; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n{text}\n"
    )


def _file(mime_type: str, name: str, content: bytes, disposition: str = "attachment") -> str:
    return (
        f'Content-Type: {mime_type}; name="{name}"\n'
        f'Content-Disposition: {disposition}; filename="{name}"\n'
        f"Content-Transfer-Encoding: base64\n\n{encodebytes(content).decode()}"
    )


def _multipart(subtype: str, *parts: str) -> str:
    boundary = f"=_{subtype.partition(';')[0]}"
    content = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f'Content-Type: multipart/{subtype}; boundary="{boundary}"\n\n{content}--{boundary}--\n'


def _mailbox(person: Person) -> str:
    return f"{_encoded(person.name)} <{person.address}>"


def _encoded(text: str) -> str:
    if text.isascii():
        return text
    # Fifteen characters of up to three bytes fit RFC 2047's 75-character word.
    words = (b64encode(text[n : n + 15].encode()).decode() for n in range(0, len(text), 15))
    return "\n ".join(f"=?UTF-8?B?{word}?=" for word in words)
