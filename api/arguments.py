"""From the bytes of a request to a tool's validated arguments."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError, create_model
from pydantic_core import from_json

from api.spellings import Stray, strays
from index.errors import Invalid, TooLarge

MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_FAULTS_SHOWN = 10
MAX_ECHO_LENGTH = 100

Model = TypeVar("Model", bound=BaseModel)


class InvalidArguments(Invalid):
    """Schema faults, for the envelope's `details`. Little of the input is echoed."""

    def __init__(self, faults: Iterable[Mapping[str, Any]]) -> None:
        self.errors = [
            {
                "type": fault["type"],
                "loc": [_echo(step) for step in fault["loc"]],
                "msg": fault["msg"][:1000],
                "input": _echo(fault.get("input")),
            }
            for fault, _ in zip(faults, range(MAX_FAULTS_SHOWN), strict=False)
        ]
        super().__init__("; ".join(_sentence(fault) for fault in self.errors))


def parse(body: bytes) -> Any:
    # Counted first, because parsing millions of tiny values takes far more memory than their text.
    if len(body) > 10 * MAX_VALUES and sum(map(body.count, b",[{")) > 10 * MAX_VALUES:
        raise _too_many_values()
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}", allow_inf_nan=False)
    except ValueError as error:
        fault = {"type": "json_invalid", "loc": ["body"], "msg": f"This is not valid JSON: {error}"}
        raise InvalidArguments([fault]) from None


def validate(model: type[Model], arguments: Any) -> Model:
    """For a change. A misspelt `dryRun` or `send_at` must stop it, so no argument is ignored."""
    if found := _strays(model, arguments):
        raise InvalidArguments(map(_fault, found))
    return _validated(model, arguments, [])


def validate_leniently(model: type[Model], arguments: Any) -> tuple[Model, list[str]]:
    """For a read: its arguments, and a warning for each one that is ignored."""
    found = _strays(model, arguments)
    warnings = [
        f"The argument {'.'.join(str(_echo(step)) for step in one.path)} was ignored. {one.reason}"
        for one in found
    ]
    return _validated(model, arguments, found), warnings


def refuse_query_string(names: Iterable[str]) -> None:
    """For a change, which would otherwise go ahead in spite of `?dryRun=true`."""
    message = "Arguments go in the JSON body, and not in the address."
    faults = [{"type": "extra_forbidden", "loc": ["query", name], "msg": message} for name in names]
    if faults:
        raise InvalidArguments(faults)


@cache
def with_warnings(result: type[BaseModel]) -> type[BaseModel]:
    """A read's result, with a place to name the arguments that it ignored."""
    if "warnings" in result.model_fields:
        return result
    warnings: Any = Field([], description="Present only if an argument was ignored.")
    name = f"{result.__name__}WithWarnings"
    return create_model(name, __base__=result, warnings=(list[str], warnings))


def _strays(model: type[BaseModel], arguments: Any) -> list[Stray]:
    if not isinstance(arguments, dict):
        fault = {"type": "dict_type", "loc": ["body"], "msg": "The arguments are a JSON object."}
        raise InvalidArguments([fault])
    _check_limits(arguments)
    return list(islice(strays(model, arguments), MAX_FAULTS_SHOWN))


def _fault(stray: Stray) -> dict[str, Any]:
    return {"type": "extra_forbidden", "loc": ["body", *stray.path], "msg": stray.reason}


def _validated(model: type[Model], arguments: dict[str, Any], ignored: list[Stray]) -> Model:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        errors = error.errors(include_url=False, include_context=False)[:MAX_FAULTS_SHOWN]
    faults = [
        {**one, "loc": ["body", *one["loc"]]} for one in errors if one["type"] != "extra_forbidden"
    ]
    # An argument is often missing because it was given under another name.
    raise InvalidArguments([*faults, *map(_fault, ignored)])


def _check_limits(arguments: dict[str, Any]) -> None:
    level: list[Any] = [arguments]
    count = 0
    for _ in range(MAX_DEPTH):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += (*value, *value.values())
            elif isinstance(value, list):
                below += value
            elif isinstance(value, str) and not value.isascii():
                try:
                    value.encode()
                except UnicodeEncodeError:
                    raise Invalid("The arguments hold half of a surrogate pair.") from None
        if not below:
            return
        count += len(below)
        if count > MAX_VALUES:
            raise _too_many_values()
        level = below
    raise Invalid(f"The arguments are nested more than {MAX_DEPTH} levels deep.")


def _too_many_values() -> TooLarge:
    return TooLarge(f"A request holds at most {MAX_VALUES:,} values. Split it.")


def _echo(value: Any) -> Any:
    if isinstance(value, str):
        text = value[:MAX_ECHO_LENGTH].encode(errors="replace").decode()
        return text + "…" if len(value) > MAX_ECHO_LENGTH else text
    if isinstance(value, int | float) and abs(value) < 2**63:
        return value
    return None


def _sentence(fault: Mapping[str, Any]) -> str:
    place = ".".join(str(step) for step in fault["loc"][1:])
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else str(message)
