"""Refusing a whole HTTP request in a form that MCP clients show."""

from starlette.responses import JSONResponse, Response

_INVALID_REQUEST = -32600


def rpc_error(status: int, message: str) -> Response:
    error = {"code": _INVALID_REQUEST, "message": message}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status)
