"""A conversation in the simulator's mailbox."""

from email.utils import formatdate, make_msgid

from tests.pane import ME, mail

ANA = "Ana <ana@example.org>"


class Talk:
    """Writes one thread, a minute at a time."""

    def __init__(self, pane, box, subject="Plan"):
        self.pane, self.box, self.subject, self.ids, self.parent = pane, box, subject, [], {}

    def _add(self, text, labels, **headers):
        self.pane.clock.advance(60)
        own, date = make_msgid(domain="example.org"), formatdate(self.pane.clock())
        subject = "Re: " * bool(self.ids) + self.subject
        raw = mail(subject, text, message_id=own, date=date, **self.parent, **headers)
        self.ids.append(self.box.deliver(raw, labels=labels))
        self.parent = {"in_reply_to": own, "references": own}
        self.pane.settle()
        return self

    def they(self, text, labels=("INBOX", "UNREAD"), **headers):
        return self._add(text, set(labels), **headers)

    def i(self, text, to=ANA):
        return self._add(text, {"SENT"}, sender=ME, to=to)
