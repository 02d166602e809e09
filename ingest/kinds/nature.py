"""The rules that decide a message's nature, in their order."""

from index.records import Nature
from ingest.kinds.letter import Letter


def nature_of(letter: Letter) -> Nature:
    fields = letter.fields
    submitted = fields.get("auto-submitted", "no").lower()
    if submitted.startswith("auto-replied") or "multipart/report" in letter.mime_types:
        return Nature.MACHINE_REPLY
    if submitted != "no" or "noreply" in letter.sender.address.replace("-", ""):
        return Nature.AUTOMATED
    if "list-post" in fields:
        return Nature.DISCUSSION
    return Nature.NEWSLETTER if "list-unsubscribe" in fields else Nature.PERSON
