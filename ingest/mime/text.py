"""Which parts of a message a reader gets, as text or as HTML."""

import re
from html import escape

from index.records import Body, Part
from ingest.mime.body import files_of, walk
from ingest.mime.headers import Headers, header
from ingest.mime.html import html_to_text, without_invisible
from ingest.mime.markup import is_whole_page
from ingest.mime.tree import ATTACHED_MAIL

ATTACHED_START = "[Attached message]"
ATTACHED_END = "[End of attached message]"

_SHOWN_HEADERS = ("From", "Date", "Subject", "To", "Cc")
_SLACK_WORDS = 2
"""Converters split and join a word here and there."""
_WORD = re.compile(r"[^\W_]+")
_EMPTY_LINES = re.compile(r"\n(?:[ \t\xa0]*+\n){2,}")
_URL = re.compile(r"https?://\S+")
_MARKUP = re.compile(r"<(?:html|body|table|div|br|p)\b[^<>]{0,200}>|&nbsp;|&zwnj;", re.IGNORECASE)


def readable_text(body: Body) -> str:
    """The message as text, then any attached mail between marks."""
    return join_texts(*split_text(body.root))


def join_texts(own: str, attached: list[str]) -> str:
    return "\n\n".join(filter(None, [own, *attached]))


def split_text(root: Part) -> tuple[str, list[str]]:
    """The message's own text, and that of each mail attached to it."""
    attached = []
    for mail in _attached_mail(root):
        lines = main_headers(mail.headers)
        lines += [
            f"Attachment: {file.filename} (part {file.part_id})"
            for file in files_of(mail.children[0])
            if file.filename
        ]
        text = join_texts(*split_text(mail.children[0]))
        attached.append("\n".join([ATTACHED_START, *lines, "", text, ATTACHED_END]))
    return _text(root), attached


def main_headers(headers: Headers) -> list[str]:
    return [f"{name}: {value}" for name in _SHOWN_HEADERS if (value := header(headers, name))]


def html_of(body: Body) -> str | None:
    """The HTML that a mail client would show, not yet cleaned. None for plain mail."""
    parts = _shown(body.root)
    if not any(part.mime_type == "text/html" for part in parts):
        return None
    return "\n".join(
        (part.text or "")
        if part.mime_type == "text/html"
        else f'<div style="white-space:pre-wrap">{escape(part.text or "")}</div>'
        for part in parts
    )


def _attached_mail(root: Part) -> list[Part]:
    return [part for part in walk(root) if part.mime_type in ATTACHED_MAIL and part.children]


def _holds_html(part: Part) -> bool:
    return any(each.mime_type == "text/html" and (each.text or "").strip() for each in walk(part))


def _shown(part: Part) -> list[Part]:
    if part.text is not None:
        return [part] if part.text.strip() else []
    if part.mime_type in ATTACHED_MAIL:
        return []
    if part.mime_type == "multipart/alternative":
        choices = [shown for child in part.children if (shown := _shown(child))]
        rich = [shown for shown in choices if any(p.mime_type == "text/html" for p in shown)]
        return (rich or choices or [[]])[-1]
    return [shown for child in part.children for shown in _shown(child)]


def _text(part: Part) -> str:
    if part.text is not None:
        if part.mime_type == "text/html" or is_whole_page(part.text):
            return html_to_text(part.text)
        return _EMPTY_LINES.sub("\n\n", without_invisible(part.text)).rstrip().lstrip("\n")
    if part.mime_type in ATTACHED_MAIL:
        return ""
    if part.mime_type != "multipart/alternative":
        return "\n\n".join(filter(None, map(_text, part.children)))
    rich = plain = ""
    plain_is_preferred = False
    for child in part.children:
        if not (text := _text(child)):
            continue
        # Senders put the alternative that they prefer last (RFC 2046, 5.1.4).
        plain_is_preferred = not _holds_html(child)
        if plain_is_preferred:
            plain = max(plain, text, key=len)
        else:
            rich = text
    if not rich or (plain_is_preferred and len(plain) >= len(rich)):
        return plain
    return plain if plain and _says_it_all(plain, rich) else rich


def _says_it_all(plain: str, rich: str) -> bool:
    """Whether the plain alternative can stand for the HTML, which is what people see."""
    if len(_MARKUP.findall(plain, 0, 5000)) > 2:
        return False
    seen, written = _words(rich), _words(plain)
    if len(seen) < 20 and len(written) > 5 * len(seen) + 20:
        return True  # The HTML is all pictures.
    if " | " in rich or plain.count("://") < rich.count("://"):
        return False
    lost = seen - written
    return (
        len(lost) <= min(_SLACK_WORDS, len(seen) // 2)
        and all(map(str.isalpha, lost))
        and len(written - seen) <= _SLACK_WORDS
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_URL.sub("", text).lower()))
