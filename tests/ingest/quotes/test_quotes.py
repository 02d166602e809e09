import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from ingest.quotes import strip_html_quotes, strip_quotes
from tests.data import public_data

WROTE = "On Mon, 4 May 2026 at 09:15, Ann Lee <ann@example.com> wrote:"
OUTLOOK = "From: Ann Lee <ann@example.com>\nSent: Monday, 4 May 2026 09:15\nTo: Bo\nSubject: Lunch"


def words(html):
    return "".join(LexborHTMLParser(html).body.text().split())


def test_public_replies_are_mostly_exact_and_hardly_ever_lose_wanted_text():
    folder = public_data("replies")
    cases = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    inexact, lost = [], []
    for case in cases:
        source = (folder / case["file"]).read_text(errors="replace")
        if case["format"] == "html":
            got, wanted = words(strip_html_quotes(source)), "".join(case["expected"].split())
        else:
            got, wanted = strip_quotes(source).strip(), case["expected"].strip()
        if got != wanted:
            inexact.append(case["file"])
        if wanted not in got:
            lost.append(case["file"])
    print(f"{len(cases)} cases; inexact: {len(inexact)} {inexact}; lost: {lost}")
    assert len(inexact) <= 0.30 * len(cases)
    assert len(lost) <= 0.02 * len(cases)


@pytest.mark.parametrize(
    "history",
    [
        f"{WROTE}\n\n> Lunch?",
        f"> {WROTE}\n>\n> Lunch?",
        "On Mon, 4 May 2026 at 09:15, Ann Lee <\nann@example.com> wrote:\n> Lunch?",
        "Ann Lee <ann@example.com> writes:\n> Lunch?",
        "Ann Lee <ann@example.com> schrieb am Mo., 4. Mai 2026, 09:15:\n> Essen?",
        "El lun, 4 may 2026 a las 9:15, Ana (<ana@example.com>) escribió:\n\n¿Comemos?",
        "2026年5月4日(月) 9:15 山田 <y@example.com>:\n> 昼食",
        "李雷 <li@example.com> 于2026年5月4日周一 09:15写道：\n> 午饭",
        "2026년 5월 4일 (월) 오전 9:15, 김 <k@example.com>님이 작성:\n> 점심",
        f"________________________________\n{OUTLOOK}\n\nLunch?",
        f"{OUTLOOK}\n\nSee this.\n---------- Forwarded message ---------\nOld",
        f"{WROTE}\n> ---------- Forwarded message ---------\n> Old",
        "发件人: 李雷\n发送时间: 2026年5月4日 9:15\n收件人: 韩梅\n主题: 午饭\n\n午饭",
        "Op 4 mei 2026 om 09:15 heeft Ann <ann@example.com> het volgende geschreven:\n\nLunch?",
        "Ann Lee <ann@example.com> schrieb am Mo., 4. Mai 2026 um\n09:15 Uhr:\n\nEssen?",
        "Ann Lee <ann@example.com> wrote:\n\nLunch?",
        "Zitat von Ann Lee <ann@example.com>:\n\n> Essen?",
        "2026/5/4 Ann Lee <ann@example.com>\n\n> Lunch?",
        "2026-05-04 9:15 GMT+02:00 Ann Lee\n> Lunch?",
        "Ar 4 Mai 2026 09:15, ysgrifennodd Ann <ann@example.com>:\n> Cinio?",
        ">>> Ann Lee <ann@example.com> 05/04/26 9:15 AM >>>\nLunch?",
        "Ann Lee\n05/04/2026 09:15 AM\n\nTo: Bo\ncc:\nSubject: Lunch\n\nLunch?",
        "**From:** Ann Lee\n**Sent:** 4 May 2026 09:15\n**To:** Bo\n**Subject:** Lunch\n\nLunch?",
        "-----Neges-----\nOddi wrth: Ann <ann@example.com>\nAnfonwyd: 4 Mai 2026 09:15\nAt: Bo\n"
        "Pwnc: Cinio\n\nCinio?",
        f"{WROTE}\n> {'Shall we have lunch at the place ' * 2}by\nthe river?\n> Ann",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_history_under_a_reply_is_dropped(history, line_end):
    assert strip_quotes(f"Yes.\nBo\n\n{history}\n".replace("\n", line_end)) == "Yes.\nBo"


@pytest.mark.parametrize(
    "text",
    [
        f"{WROTE}\n> Lunch?\nYes.\n> Where?\nAt Mo's.",
        f"Hi\n\n{OUTLOOK}\n\n> Lunch?\n\nYes.",
        f"My answers are in red.\n\n{OUTLOOK}\n\nLunch? YES",
        f"Look\n\n---------- Forwarded message ---------\n{OUTLOOK}\n\nHi\n\n{WROTE}\n> Old",
        f"Look\n\n> Begin forwarded message:\n>\n> From: Ann\n>\n> {WROTE}\n>> Old",
        f"{WROTE}\n> Nothing but a quote",
        f"{OUTLOOK}\n\nNothing but a copy",
        "Run this:\n\n> install.packages('x')",
        "Your trip\n\nFrom: Oslo\nTo: Bergen\nDate: 4 May 2026\n\nSeat 14",
        "A thought.\n\nOn 4 May 1926 the editor wrote:\n\nThe strike has begun.",
        "Thanks\n\n-- \nBo\nSent from my iPhone",
        "Enquiry\n-----\nName: Pia\nEmail: <pia@example.com>\nSent at: 2026-05-04 09:15\nText: Hi",
        "I met her today. Later Ann <ann@example.com> wrote:\n\nthe whole plan, on a napkin.",
        f"{WROTE}\n> Shall we have lunch?\nyes\n> Where?\nat Mo's",
    ],
)
def test_inline_answers_forwards_signatures_and_doubtful_cases_stay_whole(text):
    assert strip_quotes(text) == text


def test_only_the_unanswered_end_of_an_inline_reply_is_dropped():
    answered = f"{WROTE}\n> Lunch?\n\nYes."
    assert strip_quotes(f"{answered}\n\n> Bye\n> Ann\n") == answered


def test_a_signature_under_the_quote_stays():
    assert strip_quotes(f"Yes.\n\n{WROTE}\n> Lunch?\n\n-- \nBo") == "Yes.\n\n-- \nBo"


def test_a_line_of_the_author_just_above_the_attribution_stays():
    text = "On 5 May 2026 at 10:00 works for me\n" + WROTE + "\n> When?"
    assert strip_quotes(text) == "On 5 May 2026 at 10:00 works for me"


def test_the_subject_tells_an_outlook_forward_from_a_reply():
    text = f"Yours?\n\n{OUTLOOK}\n\nLunch?"
    assert strip_quotes(text, subject="FW: Lunch") == text
    assert strip_quotes(text, subject="RE: FW: Lunch") == "Yours?"


def test_html_keeps_its_design_and_loses_the_quote_with_its_images():
    html = (
        '<style>p{color:red}</style><p>Yes. <img src="cid:mine"></p><div class="gmail_quote">'
        '<div>On Mon, 4 May 2026 at 09:15, Ann wrote:<br></div><blockquote class="gmail_quote">'
        'Lunch?<br><img src="cid:hers"></blockquote></div>'
    )
    stripped = strip_html_quotes(html)
    assert words(stripped) == "Yes."
    assert "p{color:red}" in stripped and "cid:mine" in stripped
    assert "cid:hers" not in stripped and "blockquote" not in stripped


@pytest.mark.parametrize(
    "html",
    [
        '<p>Ann wrote:</p><blockquote type="cite">Lunch?</blockquote><p>Yes.</p>',
        "<p>Our motto</p><blockquote>Less is more</blockquote>",
        'Look<blockquote type="cite"><div>Begin forwarded message:</div>Hi</blockquote>',
        '<blockquote type="cite">Nothing else</blockquote>',
        "<div>" * 100_000 + "deep",
    ],
    ids=lambda html: html[:30],
)
def test_html_with_nothing_to_drop_is_returned_as_it_came(html):
    assert strip_html_quotes(html) == html


def test_a_quote_inside_preformatted_html_is_cut_by_line():
    stripped = strip_html_quotes("<pre>Yes &lt;b&gt;.\n\nAnn wrote:\n&gt; Lunch?\n</pre>")
    assert words(stripped) == "Yes<b>."


LINES = [WROTE, *OUTLOOK.split("\n"), "", ">", "> old", ">> older", ">:", "mine", "-- ", "____"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=14))
def test_a_message_with_text_never_comes_back_empty(lines):
    text = "\n".join(lines)
    assert bool(strip_quotes(text).strip()) == bool(text.strip())
    html = "<br>".join(line.replace("<", "&lt;") for line in lines)
    assert bool(words(strip_html_quotes(html))) == bool(words(html))
