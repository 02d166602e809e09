"""XFA, the XML form that some PDFs carry beside their ordinary one."""

from collections import Counter
from xml.etree import ElementTree

from pyhanko.pdf_utils.generic import StreamObject

from workers.pdf.file import File
from workers.pdf.form import Form
from workers.pdf.objects import Text, entry, members, text

_HOLDERS = {"subform", "subformSet", "area", "exclGroup", "pageSet", "pageArea"}
_WORDINGS = ("{*}assist/{*}toolTip", "{*}assist/{*}speak", "{*}caption/{*}value")


def is_present(form: Form) -> bool:
    return entry(form.node, "/XFA") is not None


def is_dynamic(file: File, form: Form) -> bool:
    """Whether the XML is the whole document, and the pages only ask for Adobe's viewer."""
    return is_present(form) and (bool(entry(file.root, "/NeedsRendering")) or not form.fields)


def labels(form: Form) -> dict[str, str]:
    """What the XML calls each field, by the field's name."""
    packets = entry(form.node, "/XFA")
    if isinstance(packets, list):
        parts = members(packets)
        named = dict(zip(map(text, parts[::2]), parts[1::2], strict=False))
        packets = named.get("template")
    if not isinstance(packets, StreamObject):
        return {}
    try:
        root = ElementTree.fromstring(packets.data)
    except ElementTree.ParseError:
        return {}
    found: dict[str, str] = {}
    _collect(next(root.iterfind("{*}template"), root), "", Counter(), found)
    return {name: found[key] for name in form.fields if (key := _named_steps(name)) in found}


def remove(file: File, form: Form) -> None:
    """Acrobat would show the XML's empty values in place of the filled ones."""
    for name, label in labels(form).items():
        field = form.fields[name]
        if not text(field.entries.get("/TU")):
            file.put(field.nodes[0], "/TU", Text(label))
            field.entries["/TU"] = label
    file.drop(form.node, "/XFA")


def _collect(
    holder: ElementTree.Element, path: str, counts: Counter[str], found: dict[str, str]
) -> None:
    for element in holder:
        tag, name = element.tag.rpartition("}")[2], element.get("name")
        if tag != "field" and tag not in _HOLDERS:
            continue
        if not name:
            _collect(element, path, counts, found)
            continue
        own = f"{path}{name}[{counts[name]}]"
        counts[name] += 1
        for wording in _WORDINGS:
            said = element.find(wording)
            if said is not None and (words := " ".join("".join(said.itertext()).split())):
                found.setdefault(own, words)
        _collect(element, own + ".", Counter(), found)


def _named_steps(name: str) -> str:
    return ".".join(step for step in name.split(".") if not step.startswith("#"))
