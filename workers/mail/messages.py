"""Reading one message, as text or as its sender designed it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from index.errors import NotFound, Refusal, TooLarge
from index.notice import Notice
from index.records import TEXT_RULES, ParsedMail
from ingest.display import clean_html, text_as_html
from ingest.display.images import Image
from ingest.mime import html_of, readable_text, visible_html
from ingest.mime.text import join_texts, split_text
from ingest.quotes import strip_html_quotes, strip_quotes
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.listing import Entry, merge
from workers.mail.lookup import StoredMessage, find_message
from workers.mail.originals import Originals, inline_images
from workers.safe_http import SafeHttp


@dataclass(frozen=True)
class Html:
    """A message for display. `designed` is false for plain mail, which has no colours."""

    html: str
    blocked_images: int
    has_quotes: bool
    designed: bool


@dataclass(frozen=True)
class Messages:
    """Reads a user's messages one at a time."""

    mailboxes: Mailboxes
    originals: Originals
    web: SafeHttp

    def find(self, user_id: str, inbox: str | None, message_id: str) -> StoredMessage:
        return find_message(self.mailboxes.of(user_id, inbox), message_id)

    def read(self, user_id: str, inbox: str | None, message_id: str) -> tuple[Entry, ParsedMail]:
        mailbox, card = message = self.find(user_id, inbox, message_id)
        mail, now = message.parsed(), mailbox.clock()
        entries = merge({mailbox: mailbox.index.lists.by_key([card.key], now=now)}, slice(1), now)
        if not entries:
            raise NotFound("This message is being added or deleted. Try again.")
        return entries[0], mail

    def read_each(
        self, user_id: str, inbox: str | None, message_ids: list[str]
    ) -> tuple[list[tuple[Entry, ParsedMail]], list[Notice]]:
        """One that cannot be had gets a notice. It raises only if none can."""
        found, notices = [], []
        for number, message_id in enumerate(ids := dict.fromkeys(message_ids), 1):
            try:
                found.append(self.read(user_id, inbox, message_id))
            except Refusal as refusal:
                if number == len(ids) and not found:
                    raise
                notices.append(Notice("not_fetched", f"{message_id} is left out.", str(refusal)))
        return found, notices

    def html(
        self, message: StoredMessage, *, strip_quoted: bool, allow_images: bool, for_model: bool
    ) -> Html:
        """Safe HTML. A model is not given text that the sender hid from people."""
        mail = message.parsed()
        if html := html_of(mail.body):
            images = inline_images(mail, self.originals.parts(message))
            with suppress(TooLarge):  # Its text is shown instead.
                own = strip_html_quotes(html, mail.envelope.subject)
                shown = own if strip_quoted else html
                cleaned = clean_html(
                    visible_html(shown) if for_model else shown,
                    inline_images=_until_refused(images),
                    remote_images=self.web.images if allow_images else None,
                )
                return Html(**cleaned._asdict(), has_quotes=own != html, designed=True)
        own, whole = text_of(mail, True), text_of(mail, False)
        shown = text_as_html(own if strip_quoted else whole)
        return Html(shown, 0, has_quotes=own.strip() != whole.strip(), designed=False)


def text_of(mail: ParsedMail, without_quotes: bool) -> str:
    if without_quotes:
        # Attached mail comes after the quoted history, and must not be stripped with it.
        own, attached = split_text(mail.body.root)
        text = join_texts(strip_quotes(own, mail.envelope.subject), attached)
    else:
        text = mail.text if mail.text_rules == TEXT_RULES else readable_text(mail.body)
    return f"[{mail.body.problem}]\n\n{text}".rstrip() if mail.body.problem else text


def _until_refused(image: Callable[[str], Image | None]) -> Callable[[str], Image | None]:
    """If the provider cannot be reached, the message is shown without its pictures."""
    refused = False

    def attempt(content_id: str) -> Image | None:
        nonlocal refused
        try:
            return None if refused else image(content_id)
        except Refusal:
            refused = True
            return None

    return attempt
