import contextvars
import queue
import threading

from natron.devices import pool
from tests.support.master import PATIENCE, until

DEVICE = contextvars.ContextVar("device", default=None)


def test_a_stuck_call_holds_up_no_other_and_leaves_nothing_behind():
    released, seen = threading.Event(), queue.SimpleQueue()

    def stick():
        DEVICE.set("r1")
        seen.put(released.wait(PATIENCE))

    for _ in range(2):
        released.clear()
        pool.start("r1", contextvars.Context(), stick)
        pool.start("r2", contextvars.Context(), lambda: seen.put(DEVICE.get()))
        assert seen.get(timeout=PATIENCE) is None
        released.set()
        assert seen.get(timeout=PATIENCE) is True


def test_no_call_is_lost_to_a_thread_that_is_retiring(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.0001)
    used = queue.SimpleQueue()
    for _ in range(200):
        pool.start("r1", contextvars.Context(), lambda: used.put(threading.current_thread()))
        last = used.get(timeout=PATIENCE)
    until(lambda: not last.is_alive())
