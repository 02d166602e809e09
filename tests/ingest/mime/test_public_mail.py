import json
import re
import tarfile

from ingest.mime import attachments, parse_mail
from tests.data import public_data

MISSES = {
    # The plain part is a placeholder that says less than the HTML, so the HTML is shown.
    "stalwart/rfc-006.eml": ["body_contains"],
    # The sender is a bare word. Mail cannot reach it, so it is not kept as an address.
    "stalwart/thirdparty-007.eml": ["from"],
    # Three mails are attached. The suite lists one; Python's parser disagrees with it too.
    "stalwart/thirdparty-015.eml": ["attachments"],
}


def collapsed(text):
    return " ".join(text.split())


def same_names(expected, found):
    # In three files the suite lost a Latin-1 letter of a name and expects U+FFFD. We keep it.
    pattern = re.escape("\n".join(sorted(expected))).replace("\ufffd", "[^\0-\x7f]")
    return re.fullmatch(pattern, "\n".join(sorted(found)))


def differences(case, mail):
    names = [part.filename for part in attachments(mail.body) if part.filename]
    checks = {
        "subject": lambda wanted: collapsed(wanted) == collapsed(mail.envelope.subject),
        "from": lambda wanted: wanted.lower() == mail.envelope.sender.address,
        "body_contains": lambda wanted: collapsed(wanted) in collapsed(mail.text),
        "attachments": lambda wanted: same_names(wanted, names),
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
    assert len(misses) <= 0.03 * len(cases)


def test_every_message_of_every_kind_opens():
    opened = 0
    for path in public_data("kinds").glob("*.tar.gz"):
        with tarfile.open(path) as files:
            for member in filter(tarfile.TarInfo.isfile, files):
                mail = parse_mail(files.extractfile(member).read())
                assert mail.body.headers and not mail.body.problem, member.name
                assert mail.text or mail.envelope.subject, member.name
                opened += 1
    assert opened > 4000
