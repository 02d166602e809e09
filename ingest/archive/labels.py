"""Turns Takeout's label names, and other mail's flags and folders, into label ids."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256

from index.records import Label
from ingest.archive.folders import DRAFT, READ, SPAM, STARRED, TRASH
from ingest.archive.label_names import LANGUAGES, NO_LABEL, spelling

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

    def __init__(self, listings: Iterable[tuple[str, int]]) -> None:
        """`listings` are the archive's X-Gmail-Labels values, with how often each occurs."""
        uses: Counter[str] = Counter()
        for listed, count in listings:
            for name in _names(listed):
                uses[spelling(name)] += count
        self._system = _system_names(uses)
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
            ids |= _flag_labels(flags, own)
        for label in ids - self._used.keys():
            self._used[label] = Label(label, label, "system")
        return frozenset(ids)

    def _user_id(self, name: str) -> str:
        # Gmail's label names ignore case.
        key = name.casefold().encode()
        label = f"Label_{sha256(key).hexdigest()[:12]}"
        self._used.setdefault(label, Label(label, name, "user"))
        return label


def _flag_labels(flags: int, own: bool) -> set[str]:
    ids = {"STARRED"} if flags & STARRED else set()
    binned = next((label for mark, label in _BINS if flags & mark), None)
    if binned == "DRAFT":
        return {"DRAFT"}
    if own and binned != "SPAM":
        return ids | {"SENT", binned or "SENT"}
    return ids | {binned or "INBOX"} | (set() if flags & READ else {"UNREAD"})
