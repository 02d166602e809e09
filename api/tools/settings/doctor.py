"""Checking the server, and repairing what can be repaired."""

from pydantic import ConfigDict, Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Arguments, Snake
from workers.ops.doctor import Doctor
from workers.ops.doctor.finding import Finding, Status


class NoArguments(Arguments):
    """So that `{"fix": true}` is not taken for a repair that was made."""

    model_config = ConfigDict(extra="forbid")

    user_id: str | None = Field(None, description="Ignored.")


class Check(Snake):
    name: str
    status: Status
    message: str
    detail: str
    fixable: bool


class Diagnosis(Snake):
    checks: list[Check]
    has_failures: bool


@tool(toolset="settings", admin=True)
def doctor(caller: Caller, request: NoArguments, checks: Doctor) -> Diagnosis:
    """Check this server: OAuth client, grants, watches, Pub/Sub, Redis, disk and indexes."""
    return _diagnosis(checks.examine())


@tool(Access.WRITE, toolset="settings", admin=True, on_mcp=False)
def doctor_fix(caller: Caller, request: Arguments, checks: Doctor) -> Diagnosis:
    """Repair what doctor marks as fixable, and check again."""
    return _diagnosis(checks.repair())


def _diagnosis(findings: dict[str, Finding]) -> Diagnosis:
    checks = [
        Check(
            name=name,
            status=one.status,
            message=one.message,
            detail=one.detail,
            fixable=bool(one.fixes),
        )
        for name, one in findings.items()
    ]
    return Diagnosis(checks=checks, has_failures=any(one.status == "fail" for one in checks))
