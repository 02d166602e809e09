import pytest

from ingest.mime import html_to_text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One\n  <b>two</b>s</p><p>Three<br>four</p>", "One twos\n\nThree\nfour"),
        ("<div>One<br></div><div>Two</div><div><br></div><div>Three</div>", "One\nTwo\n\nThree"),
        ('<a href="https://x.example/?a=1&amp;b">Pay</a>', "Pay (https://x.example/?a=1&b)"),
        ('<a href="https://x.example/">x.example</a>', "x.example"),
        ('<a href="https://b.example">a.example</a>', "a.example (https://b.example)"),
        ('<a href="javascript:go()">Go</a>', "Go"),
        ('<a href="https://x.example"><img alt="Shop"></a><img alt=x>', "Shop (https://x.example)"),
        ("<ol start=3><li>a<ul><li>b</ul><li><p>c</ol>", "3. a\n   - b\n4. c"),
        ("Yes<blockquote>a<p>b</p><blockquote>c</blockquote>", "Yes\n\n> a\n>\n> b\n>\n> > c"),
        ("<pre>if a:\n    b</pre>", "if a:\n    b"),
        ("<title>T</title><style>p{}</style><script>s</script><!-- c -->Hi", "Hi"),
        ("<html><head><title>T</title></head><body><p>Hi</p></body></html>", "Hi"),
    ],
)
def test_structure_survives_as_text(html, text):
    assert html_to_text(html) == text


def test_a_data_table_keeps_its_columns_and_the_layout_around_it_is_flattened():
    data = "<table><tr><th>Item<th>&nbsp;<th>Note<th>Price<tr><td>Tea<td><td><td>4</table>"
    page = f"<table><tr><td>Receipt<td>{data}<tr><td><td>Thank you</table>"
    assert html_to_text(page) == "Receipt\nItem | Note | Price\nTea | | 4\nThank you"


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="color:red; DISPLAY : none !important"><p>secret</p></div>',
        "<p hidden>secret</p>",
        '<span style="font-size:0px"><b style="font-size:2em">secret</b></span>',
        '<span style="font:0/0 a">secret</span>',
        '<div style="max-height:0;overflow:hidden">secret</div>',
        '<font style="opacity:0">secret</font>',
        '<p style="visibility:hidden">secret</p>',
        '<p style="position:absolute;left:-9999px">secret</p>',
        '<style>/* x */ h1, .pre {display:none}</style><p class="a pre">secret</p>',
        "<style>p#pre {font-size:0}</style><p id=pre>secret</p>",
        "&zwnj;&nbsp;&#847;&shy;&#8203;&#xE0041;&zwnj;&nbsp;",
    ],
)
def test_hidden_text_is_dropped(hidden):
    assert html_to_text(f"{hidden}<p>Shown</p>") == "Shown"


@pytest.mark.parametrize(
    "html",
    [
        '<div style="font-size:0"><div style="font-size:14px">Shown</div></div>',
        '<div style="height:0">Shown</div>',
        '<div style="line-height:0;border-width:0;overflow:hidden">Shown</div>',
        "<style>@media (max-width:600px) {.wide {display:none}}</style><p class=wide>Shown</p>",
        '<style>.a {display:none}</style><p class=a style="display:block">Shown</p>',
    ],
)
def test_text_that_only_seems_hidden_is_kept(html):
    assert html_to_text(html) == "Shown"


def test_joiners_stay_where_a_script_needs_them():
    words = "می\u200cروم 👩\u200d💻"
    assert html_to_text(f"<p>{words} pay\u200dment</p>") == f"{words} payment"
