"""Which parts of a message a reader gets, as text or as HTML."""

import re
from html import escape

from index.records import Body, Part
from ingest.mime.body import files_of, walk
from ingest.mime.headers import Headers, header
from ingest.mime.html import html_to_text
from ingest.mime.invisible import without_invisible
from ingest.mime.markup import is_whole_page
from ingest.mime.tree import ATTACHED_MAIL
from ingest.mime.visibility import hides_text
from ingest.mime.wrappers import SIGNED

ENCRYPTED = "[This message is encrypted, or sealed in a way that Mailpane cannot open.]"
ATTACHED_START = "[Attached message]"
ATTACHED_END = "[End of attached message]"

_PGP_MESSAGE = "-----BEGIN PGP MESSAGE-----"
_SHOWN_HEADERS = ("From", "Date", "Subject", "To", "Cc")
_WORD = re.compile(r"[^\W_]+")
_EMPTY_LINES = re.compile(r"\n(?:[ \t\xa0]*+\n){2,}")
_URL = re.compile(r"https?://\S+")


def readable_text(body: Body) -> str:
    """The message as text, then any attached mail between marks."""
    return join_texts(*split_text(body.root))


def join_texts(own: str, attached: list[str]) -> str:
    return "\n\n".join(filter(None, [own, *attached]))


def split_text(root: Part) -> tuple[str, list[str]]:
    """The message's own text, and that of its invitation and of each mail attached to it."""
    attached = _summaries(root)
    for mail in _attached_mail(root):
        lines = main_headers(mail.headers)
        lines += [
            f"Attachment: {file.filename} (part {file.part_id})"
            for file in files_of(mail.children[0])
            if file.filename
        ]
        text = join_texts(*split_text(mail.children[0]))
        attached.append("\n".join([ATTACHED_START, *lines, "", text, ATTACHED_END]))
    text = _text(root)
    return (text, attached) if not _is_encrypted(root, text) else (text, [ENCRYPTED, *attached])


def _is_encrypted(root: Part, text: str) -> bool:
    # An S/MIME part that is only signed has been opened by now.
    wrapped = ("multipart/encrypted", *SIGNED)
    parts = [root, *root.children]
    return any(one.mime_type in wrapped for one in parts) or text.startswith(_PGP_MESSAGE)


def main_headers(headers: Headers) -> list[str]:
    return [f"{name}: {value}" for name in _SHOWN_HEADERS if (value := header(headers, name))]


def html_of(body: Body) -> str | None:
    """The HTML that a mail client would show, not yet cleaned. None for plain mail."""
    parts = _shown(body.root)
    if not any(part.mime_type == "text/html" for part in parts):
        return None
    texts = [(part.text or "", part.mime_type == "text/html") for part in parts]
    # An invitation goes first, so that it is not folded away with the quoted mail.
    return "\n".join(
        text if is_html else f'<div style="white-space:pre-wrap">{escape(text)}</div>'
        for text, is_html in [*((f"{one}\n\n", False) for one in _summaries(body.root)), *texts]
    )


def shown_text(plain: str, html: str | None) -> str:
    """A draft's plain text, unless it may repeat what its HTML hides, as a quote in it can."""
    return html_to_text(html) if html and hides_text(html) else plain


def _summaries(root: Part) -> list[str]:
    return [part.summary for part in walk(root) if part.summary]


def _attached_mail(root: Part) -> list[Part]:
    return [part for part in walk(root) if part.mime_type in ATTACHED_MAIL and part.children]


def _holds_html(part: Part) -> bool:
    return any(each.mime_type == "text/html" and (each.text or "").strip() for each in walk(part))


def _has_alternatives(part: Part) -> bool:
    return any(each.mime_type == "multipart/alternative" for each in walk(part))


def _shown(part: Part) -> list[Part]:
    if part.text is not None:
        return [part] if part.text.strip() else []
    if part.mime_type in ATTACHED_MAIL:
        return []
    if part.mime_type == "multipart/alternative":
        if plain := _preferred_plain(part):
            return _shown(plain)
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
    if preferred := _preferred_plain(part):
        return _text(preferred)
    # People are shown the HTML, so a sender could use the plain text to address only a model.
    rich = next(filter(_holds_html, reversed(part.children)), None)
    plain = max((_text(one) for one in part.children if not _holds_html(one)), key=len, default="")
    if rich is None:
        return plain
    if text := _text(rich):
        return plain if _says_the_same(plain, text) else text
    # HTML with no words at all is pictures, of which the plain text is the only reading.
    return "" if any(hides_text(each.text or "") for each in _shown(rich)) else plain


def _preferred_plain(alternatives: Part) -> Part | None:
    """Senders put the alternative that they prefer last (RFC 2046, 5.1.4), and clients show it."""
    filled = [
        one for one in alternatives.children if any((p.text or "").strip() for p in walk(one))
    ]
    if not filled or _holds_html(filled[-1]) or any(map(_has_alternatives, filled)):
        return None
    # The longest wins, as a short one is likely a list's footer or a stub. The last wins a tie.
    longest = max(reversed(filled), key=lambda one: len(_text(one)))
    return None if _holds_html(longest) else longest


def _says_the_same(plain: str, rich: str) -> bool:
    """Whether the plain alternative differs from the HTML's text only in its layout."""
    return " | " not in rich and _letters(plain) == _letters(rich) and _links(plain) == _links(rich)


def _letters(text: str) -> str:
    return "".join(_WORD.findall(_URL.sub("", text).lower()))


def _links(text: str) -> set[str]:
    return {url.rstrip("/.,;:)>]") for url in _URL.findall(text)}
