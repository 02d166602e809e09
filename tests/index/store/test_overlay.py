from index.labels import INBOX, UNREAD, Delta, after
from index.store.overlay import Overlay


def test_an_action_that_changes_a_message_twice_shows_both_and_can_be_dropped():
    overlay = Overlay()
    deltas = [Delta(("a", "b"), frozenset({INBOX})), Delta(("b",), frozenset({UNREAD}))]
    overlay.put(1, deltas)
    overlay.put(1, deltas)
    assert after(overlay.pending("b"), frozenset()) == {INBOX, UNREAD}
    overlay.drop(1)
    assert (len(overlay), overlay.pending("a"), overlay.pending("b")) == (0, [], [])
