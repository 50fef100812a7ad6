import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from phrasemill.core.errors import Cancelled, DeadlineExceeded
from phrasemill.generation.batcher import Batcher
from phrasemill.rpc.dispatch import Call


@pytest.fixture
def queued():
    """Makes calls while the batcher is busy, and returns their futures and the batches that ran."""

    def run_all(calls):
        batcher, busy, gate, batches = Batcher(), threading.Event(), threading.Event(), []

        def work(items, check):
            busy.set()
            gate.wait(30)
            check()
            batches.append(items)
            return [item * 10 for item in items]

        with ThreadPoolExecutor(len(calls) + 1) as pool:
            pool.submit(batcher, "first", [0], work, Call().check)
            busy.wait(30)
            futures = []
            for key, items, call in calls:
                futures.append(pool.submit(batcher, key, items, work, call.check))
                while len(batcher._waiting) < len(futures):
                    time.sleep(0.001)
            gate.set()
        return futures, batches[1:]

    return run_all


def test_waiting_calls_with_one_key_share_a_batch(queued):
    futures, batches = queued([("a", [1, 2], Call()), ("b", [3], Call()), ("a", [4], Call())])
    assert [future.result() for future in futures] == [[10, 20], [30], [40]]
    assert batches == [[1, 2, 4], [3]]


def test_work_stops_only_when_every_caller_has_cancelled(queued):
    gone = Call(lambda: False)
    futures, batches = queued([("a", [1], gone), ("a", [2], Call()), ("b", [3], gone), ("b", [4], gone)])
    assert futures[1].result() == [20]
    assert batches == [[1, 2]]
    assert all(isinstance(future.exception(), Cancelled) for future in futures[2:])


def late():
    """As an embedded call's `is_active`, once its time is up."""
    raise DeadlineExceeded("too late")


def test_a_deadline_fails_only_its_own_call(queued):
    calls = [("a", [1], Call(late)), ("a", [2], Call()), ("b", [3], Call(lambda: False)), ("b", [4], Call(late))]
    futures, batches = queued(calls)
    assert (batches, futures[1].result()) == ([[1, 2]], [20])
    assert [type(futures[at].exception()) for at in (0, 2, 3)] == [DeadlineExceeded, Cancelled, DeadlineExceeded]


def test_an_interrupt_in_the_thread_that_runs_a_batch_spares_the_other_calls(queued):
    def interrupt():
        raise KeyboardInterrupt

    (interrupted, other), batches = queued([("a", [1], Call(interrupt)), ("a", [2], Call())])
    assert isinstance(interrupted.exception(), KeyboardInterrupt)
    assert (other.exception(), batches) == (None, [[2]]) and other.result() == [20]


def test_lanes_run_side_by_side_and_share_the_waiting_calls():
    batcher, gates, batches = Batcher(lanes=2), threading.Semaphore(0), []

    def work(items, _):
        batches.append(items)
        assert gates.acquire(timeout=30)
        return items

    def reach(started, waiting):
        while (len(batches), len(batcher._waiting)) != (started, waiting):
            time.sleep(0.001)

    with ThreadPoolExecutor(9) as pool:
        futures = []
        for item in range(9):
            futures.append(pool.submit(batcher, "key", [item], work, Call().check))
            reach(min(item + 1, 2), max(item - 1, 0))
        gates.release()
        reach(3, 3)
        gates.release()
        reach(4, 0)
        gates.release(2)
    assert batches == [[0], [1], [2, 3, 4, 5], [6, 7, 8]]
    assert [future.result() for future in futures] == [[item] for item in range(9)]


def test_an_interrupted_call_does_not_hold_up_later_ones(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    batcher = Batcher()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(batcher._changed, "wait_for", interrupt)
        batcher("key", [1], lambda items, _: items, Call().check)
    assert batcher("key", [2], lambda items, _: items, Call().check) == [2]
