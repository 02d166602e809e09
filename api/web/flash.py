"""A sealed cookie that carries the outcome of a request to a later page of the same browser."""

from typing import Generic, TypeVar

from starlette.requests import Request
from starlette.responses import Response

from api.web.sessions import Cookie
from index.state.cipher import Cipher
from workers.options import NodeOptions

Value = TypeVar("Value")


class Flash(Generic[Value]):
    """It stays out of the address, which browsers and proxies record: it may hold a secret."""

    def __init__(self, name: str, shape: type[Value], options: NodeOptions, lasts: int) -> None:
        self._cookie = Cookie(f"mailpane_{name}", options, lasts)
        self._cipher = Cipher(options.secret_key, f"flash {name}")
        self._shape = shape

    def write(self, response: Response, reader: str, value: Value) -> None:
        """Only a `read` for the same `reader` gives the value back."""
        self._cookie.write(response, self._cipher.seal((reader, self._cipher.seal(value))))

    def read(self, request: Request, reader: str) -> Value | None:
        outer = self._cipher.unseal(self._cookie.read(request.headers), tuple[str, str])
        return self._cipher.unseal(outer[1], self._shape) if outer and outer[0] == reader else None

    def clear(self, response: Response) -> None:
        self._cookie.write(response, "")
