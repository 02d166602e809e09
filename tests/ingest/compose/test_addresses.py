import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import Invalid
from index.records import Address
from ingest.compose import format_addresses, recipients


@pytest.mark.parametrize(
    ("typed", "people"),
    [
        (" ,; ", []),
        (" Ann.Lee@Example.COM ;; b@x.org, ", [("", "Ann.Lee@example.com"), ("", "b@x.org")]),
        (
            "Doe, Jane <j@x.org>, Roe, R. <r@x.org>",
            [("Doe, Jane", "j@x.org"), ("Roe, R.", "r@x.org")],
        ),
        ('"Doe; \\"J\\"" < j@x.org >', [('Doe; "J"', "j@x.org")]),
        ("“Doe, Jane” <j@x.org>，'Bo' <b@x.org>", [("Doe, Jane", "j@x.org"), ("Bo", "b@x.org")]),
        ("mailto:a%2Bb@x.org?subject=Hi", [("", "a+b@x.org")]),
        ("Jo [mailto:j@x.org]; B <b@x.org<mailto:b@x.org>>", [("Jo", "j@x.org"), ("B", "b@x.org")]),
        ("j@x.org (Jo)\r\n\u200bb@x.org.\n", [("Jo", "j@x.org"), ("", "b@x.org")]),
        ("a@x.org b@x.org A@x.org", [("", "a@x.org"), ("", "b@x.org")]),
        ("a@x.org Bo <b@x.org>", [("", "a@x.org"), ("Bo", "b@x.org")]),
        ("Zoë <o'neil@Straße.example>", [("Zoë", "o'neil@xn--strae-oqa.example")]),
        ('"a b"@x.org, "c@x.org"', [("", '"a b"@x.org'), ("", "c@x.org")]),
    ],
)
def test_addresses_are_taken_as_people_type_them(typed, people):
    found = recipients(typed, "to")
    assert found == [Address(*person) for person in people]
    assert recipients(format_addresses(found), "to") == found


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("a@x.org, bob", "bob"),
        ("Bob, a@x.org", "Bob"),
        ("Bob,", "Bob"),
        ("bob, Jane <j@x.org>", "bob"),
        ("bob.example.com, Jane <j@x.org>", "bob.example.com"),
        ("ann lee@x.org", "ann lee@x.org"),
        ("a@gmail,com", "a@gmail"),
        ("a@@x.org", "a@@x.org"),
        ("a..b@x.org", "a..b@x.org"),
        ("Jo <j@x.org", "Jo <j@x.org"),
        ("zoë@x.org", "ASCII"),
        ("a@x.org\r\nBcc: spy@x.org", "Bcc: spy@x.org"),
        ("a@x.org\nBcc: <spy@x.org>", "Bcc: <spy@x.org>"),
        (",".join(f"a{n}@x.org" for n in range(501)), "501"),
        ("a" * 100_001, "longer"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_address_is_named_with_its_field(typed, named):
    with pytest.raises(Invalid) as refusal:
        recipients(typed, "cc")
    assert named in str(refusal.value) and "`cc`" in str(refusal.value)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*"\"'<>(),;: \n\\@.é", "a@x.org", "<b@x.org>", "Jo", "mailto:"])))
def test_any_typing_gives_clean_addresses_or_a_refusal(pieces):
    try:
        found = recipients("".join(pieces), "to")
    except Invalid as refusal:
        assert "`to`" in str(refusal)
    else:
        assert all(p.address.isascii() and (p.name + p.address).isprintable() for p in found)
