"""What the tools' arguments and results are made of."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower)
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
InboxName = Annotated[str | None, Field(max_length=320, description="Name, address or id.")]
QueryText = Annotated[str | None, Field(description="In Gmail's search syntax.")]


class Snake(BaseModel):
    """The gmail_* and inbox_* family."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Camel(Snake):
    model_config = ConfigDict(alias_generator=to_camel)


class Arguments(Snake):
    """Null and blank text mean "not given", as models and forms write it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    omitted_differs_from_null: ClassVar[bool] = False
    may_be_blank: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if not cls.omitted_differs_from_null:
            given = {
                name: value
                for name, value in given.items()
                if value is not None
                and (name in cls.may_be_blank or not isinstance(value, str) or value.strip())
            }
        others = _other_spellings(cls)
        meant = {others[name]: value for name, value in given.items() if name in others}
        return meant | {name: value for name, value in given.items() if name not in others}


@cache
def _other_spellings(model: type[Arguments]) -> dict[str, str]:
    """Models mix the families' spellings. Were `sendAt` ignored, the mail would go at once."""
    fields = model.model_fields
    others = {to_camel(name): name for name, field in fields.items() if field.alias is None}
    if "inbox" in fields and "inbox_id" not in fields:
        others |= {"inbox_id": "inbox", "inboxId": "inbox"}
    return {other: name for other, name in others.items() if other != name}


class CamelArguments(Arguments, Camel):
    pass


class InInbox(Arguments):
    inbox: InboxName = None


class Paging(CamelArguments):
    offset: int = Field(0, ge=0, le=10_000_000)
    limit: int = Field(25, ge=1, le=50)

    @property
    def end(self) -> int:
        return self.offset + self.limit


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def moment_or_none(seconds: float | None) -> datetime | None:
    return None if seconds is None else moment(seconds)
