"""The names that a client written for the DaySurface API sends and reads. We may add to them.

A `*` marks an input that the client may leave out. `name{...}` is an object, or a list of them.
"""

import re

import pytest

import api.tools  # noqa: F401
from api.tool import TOOLS, Access

UPLOAD = "{filename mime_type data_base64}"
DRAFT_FILES = "attachments{filename mime_type size size_bytes attachment_id message_id}"
DRAFT = f"draft_id thread_id to cc bcc subject body body_preview {DRAFT_FILES}"
FILES = "attachments{filename mime_type size size_bytes attachment_id content_id data}"
MESSAGE = f"message_id from to cc date subject body_text body_html {FILES}"
THREAD_ROW = "thread_id subject from snippet last_message_at"
RANKED = (
    f"{THREAD_ROW} importance_score reasons labels{{name bg_color text_color}} has_draft draft_id"
)
SUBSCRIPTIONS = "subscriptions{id url event_types active created_at}"
VERDICT = "importance* summary* reasoning* suggested_action* draft_id* confidence*"
FORM = (
    "fields{name field_type value page rect options required read_only} "
    "page_images{page mime_type data_base64}"
)
CHECKS = "checks{name status message detail fixable} has_failures"

READERS = {
    "gmail_connect": ("", "auth_url state"),
    "gmail_status": ("", "connected email scopes granted_at"),
    "gmail_list_inbox": (
        "query* limit*",
        "messages{message_id thread_id subject from snippet date}",
    ),
    "gmail_curate_inbox": ("query* limit*", f"threads{{{RANKED}}}"),
    "gmail_get_thread": (
        "thread_id include_attachment_data* strip_quoted_replies*",
        f"thread_id messages{{{MESSAGE}}} draft{{{DRAFT}}}",
    ),
    "gmail_get_attachment": (
        "message_id attachment_id",
        "message_id attachment_id size data_base64",
    ),
    "gmail_list_drafts": ("limit*", "drafts{draft_id to subject snippet updated_at}"),
    "gmail_get_draft": ("draft_id", DRAFT),
    "gmail_get_focused_email": ("", "focused thread_id subject from_ message_count messages"),
    "inbox_get_curation": (
        "bucket* state* fresh_only* check_freshness* limit*",
        f"records{{thread_id bucket {VERDICT} state curator_version curated_history_id curated_at "
        "updated_at ledger_status} coverage{curated stale uncurated}",
    ),
    "inbox_search": (
        "query* limit* since_history_id*",
        f"items{{{THREAD_ROW} ledger_status importance_prior}} current_history_id",
    ),
    "webhook_list": ("", SUBSCRIPTIONS),
    "webhook_settings": (
        "",
        f"gmail_connected gmail_email watching watch_expiration push_available {SUBSCRIPTIONS}",
    ),
    "config_show": ("", "config"),
    "config_get": ("key", "key value"),
    "doctor": ("", CHECKS),
}
WRITERS = {
    "gmail_disconnect": ("", "revoked"),
    "gmail_mark_thread_read": ("thread_id", "marked_read"),
    "gmail_archive_thread": ("thread_id", "archived"),
    "gmail_mark_thread_done": ("thread_id", "marked_done label_id"),
    "gmail_unmark_thread_done": ("thread_id", "unmarked_done"),
    "gmail_compose": (
        f"to subject body cc* bcc* in_reply_to_thread_id* attachments*{UPLOAD}",
        DRAFT,
    ),
    "gmail_reply_to_thread": (f"thread_id body* subject* to* cc* bcc* attachments*{UPLOAD}", DRAFT),
    "gmail_update_draft": (
        "draft_id to* cc* bcc* subject* body* "
        "attachments*{filename* mime_type* data_base64* attachment_id*}",
        DRAFT,
    ),
    "gmail_add_attachment": (f"draft_id attachment{UPLOAD}", f"draft_id {DRAFT_FILES}"),
    "gmail_remove_attachment": ("draft_id attachment_id", f"draft_id {DRAFT_FILES}"),
    "gmail_send": ("draft_id", "message_id thread_id sent_at"),
    "gmail_discard_draft": ("draft_id", "discarded"),
    "gmail_watch_start": ("", "watching history_id expiration"),
    "gmail_watch_stop": ("", "stopped"),
    "inbox_save_curation": (
        f"judgments*{{thread_id bucket {VERDICT}}} curator_version*",
        "saved thread_ids",
    ),
    "pdf_open": (
        "source{type* message_id attachment_id} render_pages*",
        "doc_id filename status page_count page_sizes{page width height} has_acroform "
        f"text_layout{{page x y text}} text_layout_truncated existing_signatures warnings {FORM}",
    ),
    "pdf_edit": (
        "doc_id ops{op name value page x y text font_size*} render_pages* "
        "acknowledge_signature_invalidation*",
        f"doc_id status applied_ops {FORM}",
    ),
    "pdf_request_signature": (
        "doc_id placement{field_name* page* x* y*}",
        "doc_id status guidance",
    ),
    "pdf_export": (
        "doc_id destination{type* draft_id filename*}",
        "doc_id status filename destination_type draft_id "
        "attachments{filename mime_type size attachment_id}",
    ),
    "webhook_subscribe": ("url event_types*", "id url event_types active secret"),
    "webhook_unsubscribe": ("subscription_id", "unsubscribed"),
    "webhook_rotate_secret": ("subscription_id", "id secret"),
    "config_set": ("key value", "key coerced_value"),
    "doctor_fix": ("", CHECKS),
}
CONTRACT = READERS | WRITERS


def promised(notation):
    """Each field's path, and whether the client always sends it."""
    fields, path, last = {}, (), None
    for token in re.findall(r"\w+\*?|[{}]", notation):
        if token in "{}":
            path = last if token == "{" else path[:-1]
        else:
            last = (*path, token.rstrip("*"))
            fields[last] = not token.endswith("*")
    return fields


def declared(model, mode):
    """Each field's path, and whether it is required."""
    root = model.model_json_schema(by_alias=True, mode=mode)

    def walk(schema, path):
        if "$ref" in schema:
            yield from walk(root["$defs"][schema["$ref"].rpartition("/")[2]], path)
        for inner in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
            if inner:
                yield from walk(inner, path)
        for name, inner in schema.get("properties", {}).items():
            yield (*path, name), name in schema.get("required", ())
            yield from walk(inner, (*path, name))

    return dict(walk(root, ()))


@pytest.mark.parametrize("name", CONTRACT)
def test_a_tool_takes_and_gives_the_names_of_the_contract(name):
    tool, (inputs, outputs) = TOOLS[name], map(promised, CONTRACT[name])
    taken, given = declared(tool.request, "validation"), declared(tool.result, "serialization")
    assert inputs.keys() - taken.keys() == set()
    assert [path for path, required in taken.items() if required and not inputs.get(path)] == []
    assert outputs.keys() - given.keys() == set()
    assert (tool.access is Access.WRITE) == (name in WRITERS)


def test_limits_have_the_defaults_and_bounds_of_the_contract():
    for name, (default, most) in {
        "gmail_list_inbox": (25, 500),
        "gmail_curate_inbox": (10, 100),
        "gmail_list_drafts": (20, 500),
        "inbox_get_curation": (50, 500),
        "inbox_search": (25, 200),
    }.items():
        limit = TOOLS[name].request.model_json_schema()["properties"]["limit"]
        assert (limit["default"], limit["minimum"], limit["maximum"]) == (default, 1, most), name
