"""The fields of a PDF's form, and the widgets that show them on pages."""

import difflib
from dataclasses import dataclass, field
from enum import IntFlag
from typing import Any

from index.errors import Invalid, TooLarge
from workers.pdf.file import File, Page
from workers.pdf.objects import Dictionary, box, dictionaries, entry, members, text, whole
from workers.pdf.shapes import MAX_FIELDS, Box, Kind

OFF = "/Off"
_INHERITED = ("/FT", "/Ff", "/V", "/DA", "/Q", "/MaxLen", "/Opt", "/TU")
_KINDS: dict[str, Kind] = {"/Tx": "text", "/Ch": "choice", "/Sig": "signature"}


class Flag(IntFlag):
    READ_ONLY = 1
    REQUIRED = 1 << 1
    MULTILINE = 1 << 12
    PASSWORD = 1 << 13
    RADIO = 1 << 15
    PUSH_BUTTON = 1 << 16
    COMBO = 1 << 17
    EDITABLE = 1 << 18
    MULTI_SELECT = 1 << 21
    COMB = 1 << 24


@dataclass
class Widget:
    node: Dictionary
    page: Page | None
    rect: Box

    @property
    def shown(self) -> Box:
        return self.page.shown(self.rect) if self.page else self.rect

    @property
    def on_state(self) -> str:
        for look in ("/N", "/D"):
            states = entry(self.node, "/AP", look)
            if isinstance(states, dict) and "/BBox" not in states:
                for state in states:
                    if state != OFF:
                        return str(state)
        return "/Yes"


@dataclass
class FormField:
    name: str
    nodes: list[Dictionary]
    """One, unless the file repeats the name, as some do for a value that shows twice."""
    entries: dict[str, Any]
    """With those that it inherits."""
    widgets: list[Widget] = field(default_factory=list)

    def has(self, flag: Flag) -> bool:
        return bool(whole(self.entries.get("/Ff")) & flag.value)

    @property
    def kind(self) -> Kind:
        family = text(self.entries.get("/FT"))
        if family == "/Btn" and not self.has(Flag.PUSH_BUTTON):
            return "radio" if self.has(Flag.RADIO) else "checkbox"
        return _KINDS.get(family, "unknown")

    @property
    def is_button(self) -> bool:
        return self.kind in ("checkbox", "radio")

    @property
    def is_signed(self) -> bool:
        return self.kind == "signature" and isinstance(self.entries.get("/V"), dict)

    @property
    def max_length(self) -> int | None:
        return max(0, whole(self.entries.get("/MaxLen"))) or None

    @property
    def value(self) -> str | None:
        value = self.entries.get("/V")
        if self.is_signed:
            return text(entry(value, "/Name")) or "signed"
        if self.is_button:
            return "/" + (text(value).removeprefix("/") or "Off")
        if isinstance(value, list):
            return "\n".join(map(text, members(value))) or None
        return text(value).replace("\r\n", "\n").replace("\r", "\n") or None

    @property
    def choices(self) -> list[tuple[str, str]]:
        """The entries of /Opt: the value that is stored, and the words that are shown."""
        pairs = [members(item) or [item] for item in members(self.entries.get("/Opt"))]
        return [(text(pair[0]), text(pair[-1])) for pair in pairs]

    @property
    def options(self) -> list[str] | None:
        if self.is_button:
            return [*dict.fromkeys(widget.on_state for widget in self.widgets), OFF]
        return [stored for stored, _ in self.choices] if self.kind == "choice" else None


class Form:
    def __init__(self, file: File) -> None:
        self.node = entry(file.root, "/AcroForm")
        self.fields: dict[str, FormField] = {}
        self._seen: set[int] = set()
        placed = [
            (annotation, page)
            for page in file.pages
            for annotation in dictionaries(entry(page.node, "/Annots"))
            if entry(annotation, "/Subtype") == "/Widget"
        ]
        self._pages = {id(widget): page for widget, page in placed}
        defaults = {k: v for k in ("/DA", "/Q") if (v := entry(self.node, k)) is not None}
        for node in dictionaries(entry(self.node, "/Fields")):
            self._walk(node, "", defaults)
        # Merging and printing programs lose the list of fields, and viewers show them anyway.
        for widget, _ in placed:
            if id(widget) not in self._seen:
                self._walk(_top(widget), "", defaults)

    def find(self, name: str) -> FormField:
        if name in self.fields:
            return self.fields[name]
        wanted = name.strip().casefold()
        alike = [n for n in self.fields if f".{n.strip().casefold()}".endswith(f".{wanted}")]
        if len(alike) == 1:
            return self.fields[alike[0]]
        if not self.fields:
            raise Invalid("This PDF has no form fields. Give a page and a point instead.")
        close = alike[:3] or difflib.get_close_matches(name[:200], self.fields)
        hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else "See `fields`."
        raise Invalid(f"There is no field named {name[:200]!r}. {hint}")

    def _walk(self, node: Dictionary, above: str, inherited: dict[str, Any]) -> None:
        if id(node) in self._seen:
            return
        self._seen.add(id(node))
        name = ".".join(filter(None, (above, text(entry(node, "/T")))))
        entries = inherited | {k: v for k in _INHERITED if (v := entry(node, k)) is not None}
        kids = list(dictionaries(entry(node, "/Kids")))
        widgets = [kid for kid in kids if "/T" not in kid and "/Kids" not in kid]
        self._seen.update(map(id, widgets))
        for kid in kids:
            self._walk(kid, name, entries)
        if not name or (kids and not widgets):
            return
        if widgets:
            entries = {
                k: v for k in _INHERITED if (v := entry(widgets[0], k)) is not None
            } | entries
        if "/FT" not in entries:
            return
        found = self.fields.setdefault(name, FormField(name, [], entries))
        found.nodes.append(node)
        for widget in widgets or [node]:
            if rect := box(entry(widget, "/Rect")):
                found.widgets.append(Widget(widget, self._pages.get(id(widget)), rect))
        if len(self.fields) > MAX_FIELDS:
            raise TooLarge(f"This PDF has more than {MAX_FIELDS:,} form fields.")


def _top(node: Dictionary) -> Dictionary:
    seen = set()
    while isinstance(parent := entry(node, "/Parent"), dict) and id(parent) not in seen:
        seen.add(id(parent))
        node = parent
    return node
