from random import Random

import pytest

from benchmarks.public_mail import empty_index
from index.labels import pack
from index.query import lists, message_rows
from index.store.messages import VERDICT_COLUMNS
from index.triage.profile import Profile
from tests.index.query.test_inbox_rows import LABELS, some_mail
from tests.pane import ME


def in_table(index):
    sql = f"SELECT key, thread, {VERDICT_COLUMNS} FROM messages ORDER BY key DESC"
    return lists.hits_of(index.query(sql))


def unread(rows, sets):
    return sets.where(lambda labels: "UNREAD" in labels)[rows.labels]


@pytest.mark.parametrize("most_recent", [0, 25, 1000])
def test_rows_agree_with_the_table_as_mail_comes_changes_and_goes(most_recent, monkeypatch):
    monkeypatch.setattr(message_rows, "MOST_RECENT", most_recent)
    random, ids, keys = Random(most_recent), [], set()
    with empty_index([ME]) as index:
        for round in range(14):
            with index.changing() as change:
                for message in change.held(random.sample(ids, len(ids) // 5)).values():
                    message.mirror = pack(random.choice(LABELS))
                change.remove(list(change.held(random.sample(ids, len(ids) // 20)).values()))
                ids += (new := [f"m{round}-{n}" for n in range(8)])
                change.add([some_mail(random, id) for id in new])
            if round == 5:
                index.load([some_mail(random, "imported")])
            if round == 8:
                index.look_from([ME], Profile(vips=["ana@example.org"]))
            if round == 11:
                index.rest_if_idle(0)
            held = in_table(index)
            keys |= {hit.key for hit in held}
            assert lists.by_key(index, keys) == held
            assert index.message_rows().passing(unread, 0, 2**63 - 1).tolist() == [
                hit.key for hit in held if pack(["UNREAD"]) in hit.verdict.labels
            ]
        assert len(keys) > len(held) > 60
