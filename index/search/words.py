"""What goes into the FTS5 word index."""

from index.records import ParsedMail

COLUMNS = ("sender", "subject", "body")
SCHEMA = f"CREATE VIRTUAL TABLE words USING fts5({', '.join(COLUMNS)}, content='', columnsize=0)"


def words_of(mail: ParsedMail) -> tuple[str, ...]:
    """One text for each of `COLUMNS`. Deleting a message from the index needs the same texts."""
    sender = mail.envelope.sender
    return f"{sender.name} {sender.address}", mail.envelope.subject, mail.text
