"""Another message inside a draft: quoted under a reply, or forwarded."""

from html import escape

from index.records import Body
from ingest.compose.addresses import format_addresses, people_in
from ingest.compose.letter import Letter, mirror_as_html
from ingest.compose.sections import Passage
from ingest.display.fragment import contained_html
from ingest.mime import header, html_of, visible_html
from ingest.mime.text import split_text

_FORWARDED = "---------- Forwarded message ---------"
_BAR = "margin:0 0 0 .8ex;border-left:1px solid #ccc;padding-left:1ex"


def quoted(body: Body, sent: str) -> Passage:
    """`sent` is its time, in words. Its styles are left out, as they would apply to the reply."""
    author = format_addresses(people_in(body.headers, "from")[:1]) or "someone"
    attribution = " ".join(f"On {sent}, {author} wrote:".split())
    text, html = split_text(body.root)[0], html_of(body)
    lines = (f">{line}" if line[:1] in ("", ">") else f"> {line}" for line in text.split("\n"))
    return Passage(
        "\n".join([attribution, *lines]),
        _block(
            [attribution],
            f'<blockquote class="gmail_quote" type="cite" style="{_BAR}">'
            f"{visible_html(html) if html else mirror_as_html(text)}</blockquote>",
        ),
    )


def forwarded(original: Letter, body: Body) -> Passage:
    facts = {
        "From": format_addresses(people_in(body.headers, "from")),
        "Date": header(body.headers, "date"),
        "Subject": original.subject,
        "To": format_addresses(original.to),
        "Cc": format_addresses(original.cc),
    }
    heading = [_FORWARDED, *(f"{name}: {value}" for name, value in facts.items() if value)]
    # Beside HTML, the plain part may be a stub that only says to open it.
    text = original.text if original.html is None or body.problem else split_text(body.root)[0]
    html = contained_html(original.html) if original.html else mirror_as_html(text)
    return Passage("\n".join([*heading, "", text]), _block(heading, f"<br>{html}"))


def _block(heading: list[str], html: str) -> str:
    lines = "<br>".join(map(escape, heading))
    return f'<div class="gmail_quote"><div dir="auto" class="gmail_attr">{lines}</div>{html}</div>'
