import threading

from ingest import write_lock


def write_on_another_thread():
    written = threading.Event()

    def write():
        with write_lock.turn_to_write():
            written.set()

    threading.Thread(target=write).start()
    return written


def test_a_writer_waits_for_the_one_before(monkeypatch):
    monkeypatch.setattr(write_lock, "PATIENCE_SECONDS", 60)
    with write_lock.turn_to_write():
        written = write_on_another_thread()
        assert not written.wait(0.05)
    assert written.wait(30)


def test_a_writer_that_never_ends_holds_up_nobody(monkeypatch):
    monkeypatch.setattr(write_lock, "PATIENCE_SECONDS", 0.01)
    with write_lock.turn_to_write():
        assert write_on_another_thread().wait(30)
