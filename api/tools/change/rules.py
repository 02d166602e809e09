"""Rules for new mail."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, CamelArguments, Id, QueryText
from api.tools.common.rows import Row, row_of
from index.state.rules import Rule, RuleAction
from workers.mail.times import moment, moment_or_none
from workers.rules.saving import RuleOrder, Rules


class SaveRule(CamelArguments):
    name: str | None = Field(None, max_length=100)
    query: QueryText = None
    actions: list[Annotated[RuleAction, ANY_CASE]] | None = Field(None, max_length=20)
    label_ids: list[Id] | None = Field(None, max_length=20, description="Ids or names.")
    inbox: str | None = Field(None, max_length=320, description="Name, address, id or all.")
    enabled: bool | None = None
    apply_now: bool = Field(False, description="Also act on the mail that matches today.")
    dry_run: bool = False
    rule_id: Id | None = Field(None, description="To edit one. What is omitted stays.")


class SavedRule(Camel):
    rule_id: str | None
    """None in the dry run of a new rule."""
    matches: int
    sample: list[Row]
    undo_id: str | None
    dry_run: bool
    warnings: list[str]


class RuleRef(CamelArguments):
    rule_id: Id


class RuleEntry(Camel):
    rule_id: str
    name: str
    query: str
    actions: list[RuleAction]
    label_ids: list[str]
    inbox_id: str | None
    enabled: bool
    made_by: str
    created_at: datetime
    count: int
    last_run_at: datetime | None


class RuleList(Camel):
    rules: list[RuleEntry]


class DeletedRule(Camel):
    deleted: bool = True
    rule: RuleEntry


@tool(Access.WRITE, destructive=True)
def save_rule(caller: Caller, request: SaveRule, rules: Rules) -> SavedRule:
    """Make or edit a rule: a search, and what to do to new mail that matches it.

    A new one needs name, query and actions. It never hides VIP mail, and each run can be undone.
    """
    order = RuleOrder(
        *(request.rule_id, request.name, request.query, request.actions, request.label_ids),
        *(request.inbox, request.enabled),
    )
    proposal = rules.propose(caller, order, apply_now=request.apply_now and not request.dry_run)
    result = SavedRule(
        rule_id=request.rule_id if request.dry_run else proposal.rule.id,
        matches=proposal.matches,
        sample=[Row.model_validate(row_of(entry)) for entry in proposal.sample],
        undo_id=proposal.change.undo_id if proposal.change else None,
        dry_run=request.dry_run,
        warnings=proposal.coverage.warnings,
    )
    if not request.dry_run:
        rules.save(caller, proposal, result.model_dump_json())
    return result


@tool()
def list_rules(caller: Caller, request: CamelArguments, rules: Rules) -> RuleList:
    """List the rules, each with who made it, how many messages it acted on and its last run."""
    return RuleList(rules=list(map(rule_entry, rules.of(caller.user_id))))


@tool(Access.WRITE, destructive=True)
def delete_rule(caller: Caller, request: RuleRef, rules: Rules) -> DeletedRule:
    """Delete a rule. What it has done stays."""

    def result(rule: Rule) -> DeletedRule:
        return DeletedRule(rule=rule_entry(rule))

    return result(rules.delete(caller, request.rule_id, lambda one: result(one).model_dump_json()))


def rule_entry(rule: Rule) -> RuleEntry:
    return RuleEntry(
        rule_id=rule.id,
        name=rule.name,
        query=rule.query,
        actions=rule.actions,
        label_ids=[label.name for label in rule.labels],
        inbox_id=rule.inbox_id,
        enabled=rule.enabled,
        made_by=rule.made_by,
        created_at=moment(rule.created_at),
        count=rule.count,
        last_run_at=moment_or_none(rule.last_run_at),
    )
