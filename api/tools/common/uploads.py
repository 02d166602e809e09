"""Files on their way into a draft."""

from typing import Self

from pydantic import Field, model_validator

from api.tools.common.fields import Arguments, Id
from index.errors import Invalid
from ingest.base64_text import from_base64
from ingest.compose import Attachment
from workers.outbox.composer import FileCopy

_MIME_TYPE = r"^\s*[\w!#$&^.+-]+/[\w!#$&^.+-]+\s*$"


class Upload(Arguments):
    """New bytes; or message_id and attachment_id, to copy; or the draft's own attachment_id."""

    filename: str | None = Field(None, min_length=1, max_length=256)
    mime_type: str | None = Field(None, max_length=256, pattern=_MIME_TYPE)
    data_base64: str | None = Field(None, min_length=1, max_length=34_000_000)
    message_id: Id | None = None
    attachment_id: Id | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        is_new = self.filename and self.mime_type and self.data_base64
        if not is_new and (self.data_base64 or not self.attachment_id):
            raise ValueError(
                "Give filename, mime_type and data_base64, or message_id and attachment_id."
            )
        return self

    @property
    def is_kept(self) -> bool:
        return not self.data_base64 and not self.message_id

    def file(self) -> Attachment | FileCopy:
        if self.data_base64:
            try:
                data = from_base64("".join(self.data_base64.split()))
            except ValueError:
                raise Invalid(f"The data_base64 of {self.filename!r} is not base64.") from None
            return Attachment(self.filename or "", (self.mime_type or "").strip().lower(), data)
        if not self.message_id:
            raise Invalid("To copy an attachment, give its message_id with its attachment_id.")
        return FileCopy(self.message_id, self.attachment_id or "", self.filename)
