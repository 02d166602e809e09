"""Label changes that were accepted but that the mirror of Gmail does not show yet."""

import math
import threading
from collections.abc import Iterable

from index.labels import Delta


class Overlay:
    """An image of the outbox. The mirror is never edited, so dropping an action undoes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_action: dict[int, list[Delta]] = {}
        self._by_message: dict[str, dict[int, list[Delta]]] = {}
        self._touched: set[str] = set()

    def put(self, action: int, deltas: list[Delta]) -> None:
        """Show an action, or replace what it shows. Actions apply in the order of their numbers."""
        with self._lock:
            self._drop(action)
            self._by_action[action] = deltas
            for delta in deltas:
                self._touched.update(delta.ids)
                for message_id in delta.ids:
                    self._by_message.setdefault(message_id, {}).setdefault(action, []).append(delta)

    def drop(self, action: int) -> None:
        with self._lock:
            self._drop(action)

    def _drop(self, action: int) -> None:
        for message_id in {id for delta in self._by_action.pop(action, ()) for id in delta.ids}:
            self._touched.add(message_id)
            del self._by_message[message_id][action]
            if not self._by_message[message_id]:
                del self._by_message[message_id]

    def __len__(self) -> int:
        return len(self._by_action)

    def pending(self, message_id: str, before: float = math.inf) -> list[Delta]:
        """What the actions numbered below `before` will do to a message, in order."""
        with self._lock:
            actions = self._by_message.get(message_id, {})
            return [one for action in sorted(actions) if action < before for one in actions[action]]

    @property
    def is_touched(self) -> bool:
        return bool(self._touched)

    def touch(self, ids: Iterable[str] = ()) -> None:
        """Flag these, and every covered message, as out of date in the index."""
        with self._lock:
            self._touched.update(ids, self._by_message)

    def take_touched(self) -> set[str]:
        """The messages whose rows in the index are out of date. The caller rewrites them."""
        with self._lock:
            touched, self._touched = self._touched, set()
        return touched
