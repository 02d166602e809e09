"""Sets the values of fields."""

import re
from contextlib import suppress
from typing import Any

from index.errors import Invalid
from workers.pdf.appearance import Appearance
from workers.pdf.file import File
from workers.pdf.font import Font, tidy
from workers.pdf.form import OFF, Flag, Form, FormField
from workers.pdf.objects import Text, entry, pdf

_YES = {"yes", "true", "on", "x", "1", "checked"}
_NO = {"no", "false", "off", "", "0", "unchecked"}
_SEPARATOR = re.compile(r"(?<=\w)[ /-]+(?=\w)")


def fill(file: File, font: Font, field: FormField, value: str) -> None:
    if field.kind == "signature":
        raise Invalid(f"Only the user can sign {field.name!r}. Use pdf_request_signature.")
    if field.kind == "unknown":
        raise Invalid(f"{field.name!r} is a button, and holds no value.")
    if field.has(Flag.READ_ONLY):
        raise Invalid(f"{field.name!r} is read-only.")
    if field.is_button:
        state = _state(field, value)
        _store(file, field, state)
        for widget in field.widgets:
            Appearance(file, font, field, widget).draw_states(anew=False)
            file.put(widget.node, "/AS", state if widget.on_state == state else OFF)
        return
    if field.kind == "choice":
        _choose(file, field, value)
    else:
        words = _words(field, value)
        font.require(words)
        _store(file, field, Text(words.replace("\n", "\r")))
    for widget in field.widgets:
        Appearance(file, font, field, widget).draw_value()


def settle(file: File, font: Font, form: Form) -> None:
    """Draw a form that leaves its drawing to the viewer, and stop it asking for that.

    A viewer that obeyed would redraw our text in the form's own font, which may lack its letters.
    """
    if not entry(form.node, "/NeedAppearances"):
        return
    file.drop(form.node, "/NeedAppearances")
    for field in form.fields.values():
        for widget in field.widgets:
            appearance = Appearance(file, font, field, widget)
            # An earlier value that we cannot draw keeps the look that it has.
            with suppress(Invalid):
                if field.is_button:
                    appearance.draw_states(anew=True)
                elif field.kind in ("text", "choice"):
                    appearance.draw_value()
                elif field.kind == "unknown" and not entry(widget.node, "/MK", "/I"):
                    appearance.draw_caption()


def _store(file: File, field: FormField, value: Any) -> None:
    field.entries["/V"] = pdf(value)
    for node in [*field.nodes, *(w.node for w in field.widgets if "/V" in w.node)]:
        file.put(node, "/V", value)
        # Viewers prefer the rich text to the value.
        file.drop(node, "/RV")


def _words(field: FormField, value: str) -> str:
    value = tidy(value)
    if not field.has(Flag.MULTILINE):
        value = " ".join(filter(None, map(str.strip, value.split("\n"))))
    limit = field.max_length
    if limit and len(value) > limit and field.has(Flag.COMB):
        # The form prints the dashes of 123-45-6789 itself.
        value = min(value, _SEPARATOR.sub("", value), key=lambda v: len(v) > limit)
    if limit and len(value) > limit:
        raise Invalid(f"{field.name!r} holds at most {limit} characters, not {len(value):,}.")
    return value


def _state(field: FormField, value: str) -> str:
    options = field.options or [OFF]
    if value in options:
        return value
    word = _folded(value).removeprefix("/")
    names = [(state, state[1:]) for state in options]
    exports = [(w.on_state, c[0]) for w, c in zip(field.widgets, field.choices, strict=False)]
    if found := _match(word, names) or _match(word, exports):
        return found
    if len(options) == 2 and word in _YES:
        return options[0]
    if not word or (len(options) == 2 and word in _NO):
        return OFF
    raise _not_an_option(field, value)


def _choose(file: File, field: FormField, value: str) -> None:
    choices = field.choices
    stored = [choice for choice, _ in choices]
    chosen = []
    for word in value.splitlines() if field.has(Flag.MULTI_SELECT) else [value]:
        if word in stored:
            chosen.append(word)
        elif found := _match(word, [(s, s) for s in stored]) or _match(word, choices):
            chosen.append(found)
        elif word.strip() and field.has(Flag.EDITABLE):
            chosen.append(" ".join(tidy(word).split()))
        elif word.strip():
            raise _not_an_option(field, word)
    values = [Text(choice) for choice in dict.fromkeys(chosen)]
    _store(file, field, values if len(values) > 1 else Text("".join(values)))
    for node in [*field.nodes, *(widget.node for widget in field.widgets)]:
        file.drop(node, "/I")
    if places := sorted(stored.index(choice) for choice in values if choice in stored):
        file.put(field.nodes[0], "/I", places)


def _match(word: str, named: list[tuple[str, str]]) -> str | None:
    found = {option for option, name in named if _folded(name) == _folded(word)}
    return found.pop() if len(found) == 1 else None


def _folded(word: str) -> str:
    return " ".join(tidy(word).casefold().split())


def _not_an_option(field: FormField, value: str) -> Invalid:
    options = field.options or []
    listed = ", ".join(map(repr, options[:30])) + ", …" * (len(options) > 30)
    return Invalid(f"{value[:80]!r} is not an option of {field.name!r}, which has {listed}.")
