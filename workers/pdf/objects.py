"""PDF objects as plain Python values, and back."""

from collections.abc import Iterator
from typing import Any

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.misc import PdfError

from workers.pdf.shapes import Box

Dictionary = Any
"""A pyHanko dictionary. What a stranger's file holds under a key can be of any type."""


class Text(str):
    """Marks a string for `pdf`, which takes any other for a name."""


def pdf(value: Any) -> Any:
    match value:
        case generic.PdfObject():
            return value
        case Text():
            return generic.TextStringObject(value)
        case str():
            return generic.NameObject(value)
        case bool():
            return generic.BooleanObject(value)
        case int():
            return generic.NumberObject(value)
        case float():
            return generic.FloatObject(f"{value:.4f}")
        case dict():
            return generic.DictionaryObject({key: pdf(item) for key, item in value.items()})
    return generic.ArrayObject(map(pdf, value))


def entry(holder: Any, *keys: str, default: Any = None) -> Any:
    for key in keys:
        if not isinstance(holder, dict):
            return default
        try:
            holder = holder[key]
        except KeyError:
            return default
    return holder


def members(array: Any) -> list[Any]:
    return [item.get_object() for item in array] if isinstance(array, list) else []


def dictionaries(array: Any) -> Iterator[Dictionary]:
    return (item for item in members(array) if isinstance(item, dict))


def numbers(array: Any) -> list[float]:
    kinds = (generic.NumberObject, generic.FloatObject)
    return [float(item) for item in members(array) if isinstance(item, kinds)]


def whole(value: Any) -> int:
    return int(value) if isinstance(value, generic.NumberObject | generic.FloatObject) else 0


def box(array: Any) -> Box | None:
    match numbers(array):
        case [x0, y0, x1, y1]:
            return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
    return None


def text(value: Any) -> str:
    if isinstance(value, generic.StreamObject):
        try:
            value = generic.pdf_string(value.data)
        except PdfError:
            return ""
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return str(value) if isinstance(value, str) else ""


def operands(*values: float) -> str:
    return " ".join(f"{value:.3f}".rstrip("0").rstrip(".") for value in values)
