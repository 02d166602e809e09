import json

from ingest.mime import attachments, parse_mail
from tests.data import public_data

MISSES = {
    # The suite expects U+FFFD for a raw Latin-1 letter in a file name. We read the letter.
    "stalwart/legacy-016.eml": ["attachments"],
    "stalwart/legacy-023.eml": ["attachments"],
    "stalwart/legacy-026.eml": ["attachments"],
    # Its files are uuencoded in the text, where the suite leaves them.
    "stalwart/legacy-049.eml": ["attachments"],
    # The plain part is a placeholder that says less than the HTML, so the HTML is shown.
    "stalwart/rfc-006.eml": ["body_contains"],
    # The suite expects the plain part, which has another word than the HTML that people see.
    "stalwart/thirdparty-017.eml": ["body_contains"],
    "stalwart/thirdparty-019.eml": ["body_contains"],
    "deltachat/text_alt_plain_html.eml": ["body_contains"],
    # The sender is a bare word. Mail cannot reach it, so it is not kept as an address.
    "stalwart/thirdparty-007.eml": ["from"],
    # Three mails are attached. The suite lists one; Python's parser disagrees with it too.
    "stalwart/thirdparty-015.eml": ["attachments"],
}


def collapsed(text):
    return " ".join(text.split())


def differences(case, mail):
    names = [part.filename for part in attachments(mail.body) if part.filename]
    checks = {
        "subject": lambda wanted: collapsed(wanted) == collapsed(mail.envelope.subject),
        "from": lambda wanted: wanted.lower() == mail.envelope.sender.address,
        "body_contains": lambda wanted: collapsed(wanted) in collapsed(mail.text),
        "attachments": lambda wanted: sorted(wanted) == sorted(names),
    }
    return [key for key, holds in checks.items() if case[key] is not None and not holds(case[key])]


def test_other_parsers_test_mail_reads_as_they_expect():
    folder = public_data("mime")
    cases = [json.loads(line) for line in (folder / "expected.jsonl").read_bytes().splitlines()]
    misses = {
        case["file"]: wrong
        for case in cases
        if (wrong := differences(case, parse_mail((folder / case["file"]).read_bytes())))
    }
    assert misses == MISSES


def test_a_raw_latin_1_letter_in_a_file_name_is_kept():
    mail = parse_mail((public_data("mime") / "stalwart/legacy-016.eml").read_bytes())
    assert "HasenundFrösche.txt" in [part.filename for part in attachments(mail.body)]
