"""Where a trial that failed goes next, and when it is given up."""

from types import SimpleNamespace

import pytest

from raybench._engine import trial_queue
from raybench._engine.context import SweepContext
from raybench._engine.failures import Fault
from raybench._engine.placement import Nodes, Placement
from raybench._engine.trial_queue import AfterFailure, TrialQueue

LOST = Fault("the worker was lost", "")


def on(node, blame="either", may_pass=True):
    return Fault("no model", "", blame, may_pass, node)


def queue_of(sources, nodes="abc", most=None, workers=1):
    def trial(key, source):
        system = SimpleNamespace(about=SimpleNamespace(source=source))
        return SimpleNamespace(name=key, fit=SimpleNamespace(needs="device", system=system))

    most = most or len(nodes)
    placements = {"device": Placement(workers, threads=1, gpus=0, trials=most // workers)}
    context = SweepContext(None, "plan", placements, [Nodes(most, cpus=1)], is_embedded=False)
    return TrialQueue([trial(*pair) for pair in enumerate(sources)], context, lambda _: nodes)


def fail(queue, fault, after=None):
    trial, _ = queue.take()
    if after is not None:
        queue.advanced(trial, after)
    return queue.failed(trial, fault)


def test_a_node_that_cannot_get_a_model_is_avoided_for_that_model_alone():
    queue = queue_of(["bert", "bert", "t5"])
    assert fail(queue, on("a")) == AfterFailure.TRIED_ELSEWHERE
    assert [queue.take()[1] for _ in range(3)] == [["a"], ["a"], []]


def test_a_bad_node_costs_no_retry_and_is_tried_again_later(monkeypatch):
    queue = queue_of(["bert"])
    assert {fail(queue, on("a", "node")) for _ in range(20)} == {AfterFailure.TRIED_ELSEWHERE}
    assert [fail(queue, LOST) for _ in range(5)] == [AfterFailure.TRIED_AGAIN] * 5
    trial, avoided = queue.take()
    assert avoided == ["a"]
    monkeypatch.setattr(trial_queue.time, "monotonic", lambda: 1e12)
    assert queue.avoided_by(trial) == []


@pytest.mark.parametrize(("may_pass", "rounds"), [(True, 6), (False, 1)])
def test_what_fails_on_every_node_is_the_trials_fault(may_pass, rounds):
    queue = queue_of(["bert"])
    outcomes = [fail(queue, on(node, may_pass=may_pass)) for node in "abc" * rounds]
    assert outcomes.count(AfterFailure.TRIED_ELSEWHERE) == 2 * rounds
    assert outcomes[-1] == AfterFailure.FAILED
    assert queue.is_finished


@pytest.mark.parametrize(
    ("alive", "most", "workers", "tries"), [("ab", 2, 1, 2), ("abc", 3, 2, 2), ("a", 50, 1, 3)]
)
def test_only_a_fault_that_every_node_has_is_fatal(alive, most, workers, tries):
    queue = queue_of(["bert"], alive, most, workers)
    *earlier, last = (fail(queue, on(node, "node")) for node in "abc"[:tries])
    assert (set(earlier), last) == ({AfterFailure.TRIED_ELSEWHERE}, AfterFailure.FATAL)


def test_retries_start_afresh_after_progress():
    queue = queue_of(["bert"])
    assert {fail(queue, LOST, after=step / 50) for step in range(1, 40)} == {
        AfterFailure.TRIED_AGAIN
    }
    stuck = [fail(queue, on("a"), after=0.78) for _ in range(5)]
    assert stuck == [AfterFailure.TRIED_AGAIN] * 4 + [AfterFailure.FAILED]


def test_tune_gets_only_as_many_waiting_trials_as_could_start():
    queue = queue_of(["bert"] * 9)
    first, *_ = (queue.take()[0] for _ in range(3))
    assert queue.take() is None
    queue.started(first)
    assert queue.take()[0].name == 3
