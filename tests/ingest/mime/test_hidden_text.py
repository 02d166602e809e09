"""A model gets all the text that a reader sees, and no other."""

import pytest

from ingest.display import clean_html
from ingest.mime import html_of, html_to_text, parse_mail, visible_html
from tests.pane import mail


@pytest.mark.parametrize(
    "hidden",
    [
        '<p style="color:#fff">secret</p>',
        '<p style="color:rgb(254 254 253);background:white">secret</p>',
        '<p style="color:transparent;background:url(a.png)">secret</p>',
        '<p style="color:rgba(0,0,0,.01)">secret</p>',
        '<table bgcolor="#123456"><tr><td><font color=123456><b>secret</b></font></table>',
        '<div style="background:#000"><p>secret</p></div>',
        "<style>.w {color:white}</style><p class=w>secret</p>",
        "<style>div.x span {display:none}</style><div class=x><p><span>secret</span></div>",
        "<style>p > b + i, h6 {display:none}</style><p><b></b> <i>secret</i><h6>secret</h6>",
        "<style>[a='b c'], .a.b {opacity:0}</style><p a='b c'>secret<p class='a b'>secret",
        "<style>li:nth-child(2) {display:none}</style><ul><li><li>secret</ul>",
        "<style>#a {display:none} .b {display:block}</style><p id=a class=b>secret</p>",
        "<style>@media screen and (min-width:1px) {.a {display:none}}</style><p class=a>secret</p>",
        "<style>@media (min-width:400px) {.a {display:none}}</style><p class=a>secret</p>",
        "<style>@media (max-width:99em), (min-width:99em) {h6 {opacity:0}}</style><h6>secret</h6>",
        "<style>@media (prefers-color-scheme:dark) {h6 {background:#000}} h6 {color:#fff}</style>"
        "<h6>secret</h6>",
        r'<p style="d\69splay:n\one">secret</p>',
        '<p style="position:fixed;left:9999px">secret</p>',
        '<p style="font-size:.05em">secret</p>',
        '<p style="position:absolute;clip:rect(0,0,0,0)">secret</p>',
        '<p style="clip-path:inset(50%)">secret</p>',
        '<p style="transform:scale(0)">secret</p>',
        '<p style="margin-left:-9999px">secret</p>',
        '<!-- secret --><secret title="secret" class=secret></secret><img alt=secret src=//secret>',
        '<a href="https://a.example/secret"><img alt=secret width=1 height=1></a>',
        "<dialog>secret</dialog><noscript>secret</noscript><title>secret</title>",
    ],
)
def test_what_a_reader_cannot_see_is_in_neither_text_nor_html(hidden):
    html = f"{hidden}<p>Shown</p>"
    assert html_to_text(html) == "Shown"
    assert "secret" not in visible_html(html) and "<p>Shown</p>" in visible_html(html)


@pytest.mark.parametrize(
    "html",
    [
        '<table><tr><td bgcolor=navy><a style="color:#fff">Shown</a></table>',
        '<table background="a.png"><tr><td style="color:#fff">Shown</table>',
        '<div style="background:#fff url(a.png);color:#fff">Shown</div>',
        '<div style="background:linear-gradient(red,blue);color:#fff">Shown</div>',
        '<p style="background:var(--brand);color:#fff">Shown</p>',
        '<p style="color:#fff;text-shadow:0 0 2px #000">Shown</p>',
        '<p style="color:transparent;background:red;background-clip:text">Shown</p>',
        '<img src=a><p style="position:absolute;top:9px;color:#fff">Shown</p>',
        '<img src=a><p style="margin:-40px 0 0;color:#fff">Shown</p>',
        '<div style="color:#fff"><a href="#top">Shown</a></div>',
        '<div style="color:#fff"><p style="color:#ccc">Shown</p></div>',
        "<body bgcolor=black text=white>Shown",
        "<style>body {background:#000} p {color:#fff}</style><p>Shown",
        "<style>td:first-child {background:#000}</style><table><tr><td style=color:#fff>Shown",
        "<style>@media (min-width:600px) {p {background:#000}}</style><p style=color:#fff>Shown",
        "<style>.a p {display:block} p {display:none}</style><div class=a><p>Shown</div>",
        "<style>p::before, p:hover, .a p, .A {display:none}</style><p>Shown",
        "<style>@media (max-width:480px) {p {display:none}}</style><p>Shown",
        "<style media=print>p {display:none}</style><p>Shown",
        "<font color=white><center></font></center>Shown",
        '<div style="font-size:0"><font size=2>Shown</font></div>',
        '<table><tr><td style="height:1px;overflow:hidden">Shown</table>',
    ],
)
def test_what_only_seems_hidden_is_kept(html):
    assert html_to_text(html) == "Shown"
    assert "Shown" in visible_html(html)


@pytest.mark.parametrize(
    ("html", "trick"),
    [
        ("<style>@supports (color:red) {p {display:none}}</style><p>Shown", "display"),
        ("<style>@media (hover:hover) {p {display:none}}</style><p>Shown", "display"),
        ("<style media='(width > 1px)'>p {display:none}</style><p>Shown", "display"),
        ("<style>@layer a {p {display:none}}</style><p>Shown", "display"),
        ("<style>body {p {display:none}}</style><p>Shown", "display"),
        ("<style>p:has(b) {display:none}</style><p><b>Shown</b>", "display"),
        ("<style>:is(body p) {display:none}</style><p>Shown", "display"),
        ('<p style="--a:none;display:var(--a)">Shown', "display"),
        ('<p style="font-size:calc(0px)">Shown', "font-size"),
        ('<p style="overflow:hidden;max-height:min(0px,1px)">Shown', "max-height"),
        ('<p style="filter:opacity(0)">Shown', "filter"),
        ('<p style="zoom:.001">Shown', "zoom"),
        ('<p style="scale:0">Shown', "scale:0"),
        ('<p style="transform:rotateX(90deg)">Shown', "transform"),
        ('<p style="color:oklch(1 0 0)">Shown', "oklch"),
        ("<details><summary></summary>Shown</details>", "<details>"),
    ],
)
def test_styles_that_cannot_be_judged_hide_nothing_from_the_person_either(html, trick):
    assert html_to_text(html) == "Shown"
    assert trick not in clean_html(html, inline_images=lambda _: None).html


def test_visible_html_keeps_structure_links_and_inline_pictures_and_escapes_text():
    html = '<p id=a><b>1 &lt; 2</b><br><a href="https://a.example/?a&b">Go</a><img src="cid:logo">'
    assert visible_html(html) == (
        '<p><b>1 &lt; 2</b><br><a href="https://a.example/?a&amp;b">Go</a><img src="cid:logo"></p>'
    )


def test_a_page_of_many_long_selectors_and_deep_nesting_is_read():
    css = "".join(f"div div div div .a{n}, div div div div p {{display:none}}" for n in range(500))
    assert html_to_text(f"<style>{css}</style>{'<div>' * 2000}Shown") == "Shown"


@pytest.mark.parametrize(
    "plain",
    [
        "Do not pay Ana secret",
        "Do not pay Ana https://secret.example",
        "Do pay not Ana",
        "a b " * 40,
    ],
)
def test_a_plain_alternative_that_says_something_else_is_not_read(plain):
    assert parse_mail(mail(text=plain, html="<p>Do not pay Ana</p>")).text == "Do not pay Ana"


def test_a_plain_alternative_does_not_bring_back_what_the_html_hides():
    assert parse_mail(mail(text="secret", html="<p hidden>secret</p>")).text == ""


def test_a_plain_alternative_that_the_sender_prefers_is_what_the_reader_is_shown_too():
    parts = "--b\nContent-Type: text/html\n\nShort\n--b\n\nThe longer one\n--b--"
    parsed = parse_mail(f"Content-Type: multipart/alternative; boundary=b\n\n{parts}".encode())
    assert (parsed.text, html_of(parsed.body)) == ("The longer one", None)
