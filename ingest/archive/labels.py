"""Turns Takeout's label names, and other mail's flags and folders, into label ids."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256

from index.errors import Invalid
from index.records import Label
from ingest.archive.folders import ARCHIVED, DRAFT, FILED, READ, SPAM, STARRED, TRASH
from ingest.archive.label_names import LANGUAGES, NO_LABEL, ROLES, spelling

_NAME = re.compile(r'\s*(?:"((?:[^"\\]|\\.|""){0,500})"\s*(?:,|$)|([^,]*),?)')
_BINS = ((DRAFT, "DRAFT"), (TRASH, "TRASH"), (SPAM, "SPAM"))


def _names(listed: str) -> list[str]:
    """`listed` has an X-Gmail-Labels value on each line."""
    names = (
        re.sub(r'\\([\\"])|"(")', r"\1\2", quoted) or bare
        for line in listed.split("\n")
        for quoted, bare in _NAME.findall(line)
    )
    # IMAP_ names are mail programs' keywords, which Gmail does not show.
    return [" ".join(n.split()) for n in names if n.strip() and not n.startswith("IMAP_")]


def _system_names(uses: Counter[str]) -> dict[str, str]:
    """Only the account's language counts: in English mail, "Papelera" is a user's label."""
    english = LANGUAGES["en"]
    scores = {language: sum(uses[name] for name in ids) for language, ids in LANGUAGES.items()}
    best = max(scores, key=scores.__getitem__)
    system = LANGUAGES[best] | english
    for ids in LANGUAGES.values():
        # Exports from before and after a change of language may be imported together.
        others = [ids[name] for name in uses if name in ids and name not in system]
        if NO_LABEL in others and len(others) > 1:
            system = ids | system
    return system


class Labeller:
    """Gives each message its label ids, and collects the labels that the archive uses."""

    def __init__(
        self, listings: Iterable[tuple[str, int]], roles: Mapping[str, str], has_inbox: bool
    ) -> None:
        """`listings` are the archive's X-Gmail-Labels values, with how often each occurs.

        `roles` has the system label that the user says a name stands for.
        """
        self._away = ARCHIVED | FILED * has_inbox
        uses: Counter[str] = Counter()
        for listed, count in listings:
            for name in _names(listed):
                uses[spelling(name)] += count
        self._system = _system_names(uses) | {spelling(name): roles[name] for name in roles}
        known = {self._system.get(name) for name in uses}
        self.is_foreign = bool(uses) and known.isdisjoint({"INBOX", "SENT", "UNREAD", NO_LABEL})
        """Its labels seem to be in a language that is not known here."""
        self._used: dict[str, Label] = {}
        self.label_ids = lru_cache(maxsize=4096)(self._label_ids)

    def used(self) -> list[Label]:
        return sorted(self._used.values(), key=lambda label: (label.type, label.name))

    def _label_ids(self, listed: str | None, folders: str, flags: int, own: bool) -> frozenset[str]:
        if listed is not None:
            ids = {self._system.get(spelling(n)) or self._user_id(n) for n in _names(listed)}
            ids.discard(NO_LABEL)
            if own and not listed:
                ids.add("SENT")
        else:
            ids = {self._user_id(name) for name in folders.split("\n") if name}
            ids |= _flag_labels(flags, own, bool(flags & self._away))
        for label in ids - self._used.keys():
            self._used[label] = Label(label, label, "system")
        return frozenset(ids)

    def _user_id(self, name: str) -> str:
        label = user_label_id(name)
        self._used.setdefault(label, Label(label, name, "user"))
        return label


def user_label_id(name: str) -> str:
    # Gmail's label names ignore case.
    return f"Label_{sha256(name.casefold().encode()).hexdigest()[:12]}"


def label_roles(typed: Iterable[str]) -> dict[str, str]:
    """From pairs such as `Innboks=inbox`."""
    roles = {}
    for pair in typed:
        name, _, role = (" ".join(side.split()) for side in pair.rpartition("="))
        if not name or role.lower() not in ROLES:
            raise Invalid(f"Write --label NAME=ROLE, with a role from: {', '.join(ROLES)}.")
        roles[name] = ROLES[role.lower()]
    return roles


def _flag_labels(flags: int, own: bool, is_away: bool) -> set[str]:
    ids = {"STARRED"} if flags & STARRED else set()
    binned = next((label for mark, label in _BINS if flags & mark), None)
    if binned == "DRAFT":
        return {"DRAFT"}
    if own and binned != "SPAM":
        return ids | {"SENT", binned or "SENT"}
    if binned or not is_away:
        ids.add(binned or "INBOX")
    return ids | (set() if flags & READ else {"UNREAD"})
