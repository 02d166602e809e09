import email
import re
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from index.errors import TooLarge
from ingest.display import clean_html, inline_cids, text_as_html
from ingest.display.images import MAX_EMBEDDED_CHARS
from tests.data import public_data

PNG = b"\x89PNG\r\n\x1a\n"
PNG_URI = "data:image/png;base64,iVBORw0KGgo="
FAR = "https://far.invalid/x"
ACTIVE = "script,iframe,object,embed,form,input,button,link,base,svg,math,video,audio,source,frame"


def clean(html, inline=None, **options):
    return clean_html(html, inline_images=(inline or {}).get, **options)


def assert_inert(html):
    """Reads the result again as a browser would, without the cleaner's CSS parser."""
    page = LexborHTMLParser(html)
    assert not page.css(ACTIVE)
    assert len(page.css("meta")) == 5
    assert "default-src 'none'" in page.css("head meta")[1].attributes["content"]
    css = [node.text() for node in page.css("style")]
    for node in page.css("*"):
        for name, value in node.attributes.items():
            assert not name.startswith("on") and name not in ("srcset", "poster", "ping", "action")
            if name in ("src", "background"):
                assert re.match(r"data:image/(?!svg)", value, re.I)
            elif name == "href":
                assert re.match(r"https?://|mailto:|tel:", value, re.I)
                assert node.attributes["target"] == "_blank"
                assert "noopener" in node.attributes["rel"]
            elif name == "style":
                css.append(value)
    for text in css:
        text = re.sub(r'"(?:[^"\\]|\\.)*"', lambda s: "DATA" if s[0][1:6] == "data:" else "", text)
        assert not re.search(
            r"url\((?!DATA)|@import|@font-face|image-set\(|expression\(", text, re.I
        )


HOSTILE = [
    f"<script src={FAR}></script><img src=x onerror=alert(1)><body onload=alert(1)>",
    f"<img srcset='{FAR} 1x'><picture><source srcset={FAR}><img src={FAR} lowsrc={FAR}></picture>",
    f"<body background={FAR}><table background={FAR}><tr><td background=//far.invalid>x",
    f"<html style='background:url({FAR})' manifest={FAR}><frameset><frame src={FAR}>",
    f"<video poster={FAR} src={FAR}></video><audio src={FAR}></audio><image src={FAR}>",
    f"<link rel=stylesheet href={FAR}><base href={FAR}><meta http-equiv=refresh content='0;{FAR}'>",
    f"<form action={FAR}><input type=image src={FAR}><button formaction={FAR}>Go</button></form>",
    f"<svg><image href={FAR} /><style>@import '{FAR}';</style></svg><object data={FAR}>",
    f"<iframe src={FAR} srcdoc='<img src={FAR}>'></iframe><embed src={FAR}>",
    f"<style>@import url({FAR}); @\\69mport '{FAR}'; @font-face{{src:url({FAR})}}</style>",
    f"<style>@media all{{@import '{FAR}'; p{{a{{cursor:URL( '{FAR}' ),auto}}}}}}</style>",
    f"<p style='background:\\75r\\6c({FAR})'><p style='background:u\\rl(\"{FAR}\")'>",
    f'<p style=\'background:-webkit-image-set("{FAR}" 1x);content:image-set("{FAR}" 1x)\'>',
    f"<p style='--a:url({FAR});--b:{{c:url({FAR})}};background:var(--a,url({FAR}))'>",
    f"<p style='width:expression(alert(1));behavior:url({FAR});background:src(\"{FAR}\")'>",
    f"<p style='background:url({FAR} x);b:url({FAR}'>",
    "<style>p{content:'\\3c/style>\\3cimg src=x onerror=alert(1)>'}</style>",
    "<style>p{a:</**//style><script>alert(1)</**//script>}</style>",
    "<style media='</style><script>alert(1)</script>'>p{color:red}</style>",
    "<svg><style>p{content:'&lt;/style&gt;&lt;script&gt;alert(1)&lt;/script&gt;'}</style></svg>",
    f"<math><mtext><table><mglyph><style><!--</style><img title='--><img src={FAR}>'>",
    f"<noscript><p title='</noscript><img src={FAR} onerror=alert(1)>'>",
    "<a href='javascript:alert(1)'>a</a><a href=' jav&#9;ascript:x'>b</a><a href=/api>c</a>",
    "<a href='data:text/html,x'>a</a><a href='cid:logo'>b</a><map><area href=javascript:x></map>",
    "<img src='data:image/svg+xml;base64,PHN2Zy8+'><img src='cid:drawing'><img src=/api/me>",
    "<p style=\"background:url('data:image/png;base64,A&quot;);x:url(//far.invalid')\">",
    "<style>" + "a{" * 5000 + "</style><p style='a:" + "(" * 5000 + "'>",
]


@pytest.mark.parametrize("html", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_html_can_neither_run_nor_load(html):
    cleaned = clean(html, {"drawing": ("image/svg+xml", b"<svg/>"), "logo": ("image/png", PNG)})
    assert_inert(cleaned.html)


PIECES = sorted({piece for html in HOSTILE[:-1] for piece in re.split(r"(?=[<;({'])", html)})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_shuffled_pieces_of_hostile_html_are_inert_too(pieces):
    assert_inert(clean("".join(pieces)).html)


def test_the_design_survives():
    html = clean(
        "<html lang=de><style><!-- .a > b{color:#f00 !important}"
        "@media (max-width:600px){td[class=x]{width:calc(100% - 2px)}} --></style>"
        "<style media=print>p{display:none}</style>"
        f'<body bgcolor="#eee" style="margin:0"><table width=600 cellpadding=4><tr>'
        f'<td class=a style="background:#123 url({FAR})"><a href="tel:+4712">Ring</a>'
    ).html
    for kept in [
        '<html lang="de">',
        ".a > b{color:#f00 !important;}",
        "@media (max-width:600px){td[class=x]{width:calc(100% - 2px);}}",
        "@media print{p{display:none;}}",
        '<body bgcolor="#eee" style="margin:0;">',
        '<table width="600" cellpadding="4">',
        "background:#123 none",
        'href="tel:+4712"',
    ]:
        assert kept in html


def test_remote_images_are_counted_and_shown_only_when_allowed():
    html = f"<img src='{FAR}?a&amp;b'><img src='{FAR}?a&amp;b'><p style='background:url({FAR})'>"
    assert clean(html).blocked_images == 2
    asked = []

    def fetch(urls):
        asked.append(urls)
        return {f"{FAR}?a&b": ("image/png", PNG), FAR: ("text/html", b"<p>")}

    cleaned = clean(html, remote_images=fetch)
    assert asked == [[f"{FAR}?a&b", FAR]]
    assert (cleaned.html.count(PNG_URI), cleaned.blocked_images) == (2, 1)


def test_cid_images_show_wherever_an_image_can_stand():
    html = "<style>p{background:url(cid:a@b)}</style><body background=cid:a@b><img src=CID:a%40b>"
    cleaned = clean(html, {"a@b": ("application/octet-stream", PNG)})
    assert (cleaned.html.count(PNG_URI), cleaned.blocked_images) == (3, 0)


def test_a_failure_to_get_an_image_reaches_the_caller():
    def fail(content_id):
        raise TooLarge("no")

    with pytest.raises(TooLarge):
        clean_html("<img src=cid:a>", inline_images=fail)


def test_one_image_named_thousands_of_times_cannot_swell_the_result():
    html = "<img src=cid:a><p style='background:url(cid:a)'></p>" * 2000
    inline = {"a": ("image/png", PNG + bytes(1_000_000))}
    for result in (clean(html, inline).html, inline_cids(html, inline.get)):
        assert 1_000_000 < len(result) < MAX_EMBEDDED_CHARS + 2 * len(html)


@pytest.mark.parametrize(
    "html",
    ["<div>" * 3000, "<div title='</div>'></span>" * 3000, "<br>" * 300_000, "x" * 10_000_001],
    ids=["deep", "deep in disguise", "many", "long"],
)
def test_html_past_a_limit_is_refused(html):
    with pytest.raises(TooLarge, match="Read its text"):
        clean(html)


@pytest.mark.parametrize(
    "html",
    [
        "<p " + " ".join(f"a{n}" for n in range(6000)) + ">",
        "".join(f"<body a{n}></body>" for n in range(6000)),
        "<select>" + "<option>x" * 6000,
    ],
    ids=["attributes", "bodies", "options"],
)
def test_html_whose_tree_takes_quadratic_time_is_refused(html):
    with pytest.raises(TooLarge, match="extra attributes"):
        clean(html)


@pytest.mark.parametrize(
    "opening",
    ["".join(f"<b id={n}>" for n in range(1000)), f"<i title='>{'x' * 100_000}'>"],
    ids="12",
)
def test_unclosed_formatting_is_not_multiplied_by_the_paragraphs_after_it(opening):
    html = f"<p>{opening}" + "<p>x" * 2000
    cleaned = clean(html).html
    assert cleaned.count("<p>") == 2001
    assert len(cleaned) < 5 * len(html)


def test_too_much_css_in_an_attribute_is_refused():
    with pytest.raises(TooLarge, match="CSS"):
        clean(f"<p style='{'a' * 1_000_001}'>")


def test_inline_cids_changes_nothing_else():
    html = '<IMG SRC="cid:a" onload=x><img src="cid:gone"> cid:a'
    swapped = inline_cids(html, {"a": ("image/png", PNG)}.get)
    assert swapped == f'<IMG SRC="{PNG_URI}" onload=x><img src="cid:gone"> cid:a'


def test_plain_mail_stays_text_and_gains_links():
    text = f'<script>x</script>\n  see {FAR}?a=1&b="2". '
    html = text_as_html(text)
    assert_inert(html)
    page = LexborHTMLParser(html)
    assert page.body.text() == text
    assert page.css_first("a").attributes["href"] == f"{FAR}?a=1&b="


@pytest.mark.parametrize(
    "kind", ["newsletters-2002", "newsletters-modern", "notifications-shipping"]
)
def test_real_newsletters_load_nothing_and_keep_their_styles(kind):
    def features(html):
        page = LexborHTMLParser(html)
        sheets = re.sub(r"(?s)/\*.*?\*/", "", "".join(node.text() for node in page.css("style")))
        styled = [n for n in page.css("td[style]") if ":" in (n.attributes["style"] or "")]
        for_widths = re.findall(r"@media[^{(]*\(\s*m..-(?:device-)?width[^{(]*{", sheets)
        return len(page.css("td")), len(styled), sheets.count("color:"), len(for_widths)

    before, after = [], []
    with tarfile.open(public_data(f"kinds/{kind}.tar.gz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            for part in email.message_from_bytes(archive.extractfile(member).read()).walk():
                if part.get_content_type() == "text/html":
                    html = part.get_payload(decode=True).decode(errors="replace")
                    cleaned = clean(html).html
                    assert_inert(cleaned)
                    before.append(features(html))
                    after.append(features(cleaned))
    given, kept = ([sum(column) for column in zip(*rows, strict=True)] for rows in (before, after))
    print(kind, len(before), given, kept)
    assert len(before) >= 10
    assert all(k >= 0.97 * g for g, k in zip(given, kept, strict=True))
