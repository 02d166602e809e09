import json
from dataclasses import replace
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict

from api.mcp.budget import MAX_CHARACTERS, NOTE_FIELD, show
from api.runner import Reply
from tests.api.transports.toy import TOYS


class Anything(BaseModel):
    model_config = ConfigDict(extra="allow")


def shown(data: dict[str, Any], text=None, **asked):
    tool = replace(TOYS["toy_echo"], result=Anything, text=text)
    result = show(tool, Reply(Anything(**asked), json.dumps(data).encode(), None))
    assert len(json.dumps(result.data, ensure_ascii=False)) <= MAX_CHARACTERS
    assert len(result.text) <= MAX_CHARACTERS
    return result


def test_a_result_that_fits_is_untouched():
    data = {"text": "語" * 39_000}
    assert shown(data).data == data


def test_cut_text_says_where_to_go_on():
    text = 'a "line"\n' * 50_000
    data = shown({"text": text, "nextTextOffset": None}, textOffset=7).data
    assert text.startswith(data["text"])
    assert data["nextTextOffset"] == 7 + len(data["text"]) > 15_000
    assert f"textOffset={data['nextTextOffset']}" in data[NOTE_FIELD]


def test_two_long_fields_are_both_kept_in_part():
    data = shown({"plain": "a" * 90_000, "html": "b" * 80_000, "id": "m1"}).data
    assert min(len(data["plain"]), len(data["html"])) > 10_000
    assert data["id"] == "m1"


@pytest.mark.parametrize("factor", [3, 1000])
def test_text_that_is_longer_than_its_json_fits_too(factor):
    result = shown({"rows": ["x" * 100] * 300}, text=lambda model: "".join(model.rows) * factor)
    assert "cut" in result.text[-300:]


long_text = st.builds(
    str.__mul__, st.text('a"\x01語', max_size=3), st.sampled_from([1, 900, 50_000])
)
wide = st.integers(0, 5000).map(lambda n: {f"sender{i}@example.com": "person" for i in range(n)})
values = st.recursive(
    long_text | wide | st.integers(0, 30_000).map(lambda n: [1] * n),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("abc"), inner, max_size=4),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from("wxyz"), values))
def test_a_result_of_any_shape_fits_and_admits_a_cut(data):
    result = shown(data).data
    assert result == data or (NOTE_FIELD in result and data.keys() <= result.keys())
