"""Jobs with a model behind a server."""

import json
import threading

import pytest

import raybench
from cluster.local import kill_tree
from raybench._errors import AnswerError
from raybench._report.tables import score_tables
from raybench._store import Purpose
from raybench._study.forecast import forecast
from raybench._study.reading import read_results
from tests.rechecks import no_second_asking
from tests.studies import finish, run_here, start, succeed, wait_until
from tests.systems.http.stand_in import KEY

pytestmark = pytest.mark.long


@pytest.mark.parametrize("keys", [{}, {"chat": False}, {"answer": "likelihood"}])
def test_it_is_asked_by_chat_by_completion_or_by_likelihood(tmp_path, server, job, keys):
    [result] = run_here(job(**keys), tmp_path / "store").all
    assert result.value == 1
    assert {headers["Authorization"] for *_, headers in server.requests} == {"Bearer none"}


def test_a_server_with_no_log_probabilities_for_the_prompt_is_refused(tmp_path, server, job):
    server.echoes = False
    with pytest.raises(raybench.InputError, match="no log-probabilities for the prompt"):
        run_here(job(answer="likelihood"), tmp_path / "store")
    assert len(server.requests) == 1


def test_plan_counts_the_requests_and_the_results_give_those_used(
    tmp_path, server, job, monkeypatch
):
    no_second_asking(monkeypatch)
    planned = read_results(raybench.Job.from_yaml(job([0, 2])), tmp_path / "store", Purpose.PLAN)
    assert "Servers: at most 80 requests, with about" in "".join(forecast(planned))
    [table] = score_tables(run_here(job([0, 2]), tmp_path / "store"))
    sent = server.answered
    assert 40 < len(sent) == len(set(sent)) < 80
    used = f"{len(sent)} distinct requests on orders, with {len(''.join(sent)):,} tokens of prompt"
    assert used in table.notes[0]


def test_a_server_that_misbehaves_loses_no_reply_and_repeats_none(
    tmp_path, server, job, monkeypatch
):
    no_second_asking(monkeypatch)
    faults = [(429, {}, "{}"), (500, {}, "oops"), "stall", "garbage", "empty"]
    server.fault = lambda number, _: faults[number // 2 % 5] if number % 2 and number < 40 else None
    [result] = run_here(job(timeout=1), tmp_path / "store").all
    assert result.value == 1
    assert len(server.answered) == len(set(server.answered)) == 40


def test_a_failed_request_is_missing_and_only_it_is_sent_again(tmp_path, server, job, monkeypatch):
    no_second_asking(monkeypatch)
    server.fault = lambda _, prompt: (503, {}, "{}") if "order 7 " in prompt else None
    with pytest.raises(AnswerError, match=r"\(1 failed\), so this score is missing.*order 7 "):
        run_here(job(), tmp_path / "store")
    assert raybench.load_results(job(), tmp_path / "store") == []
    server.fault, before = lambda *_: None, len(server.requests)
    assert run_here(job(), tmp_path / "store").all[0].value == 1
    # The 39 stored replies are the sample that shows whether the model has changed.
    assert len(server.requests) == before + 39 + 1


def test_it_waits_as_long_as_the_server_asks(tmp_path, server, job):
    server.fault = lambda number, _: (429, {"Retry-After": "1"}, "{}") if number == 5 else None
    run_here(job(concurrency=1), tmp_path / "store")
    assert server.requests[5][0] - server.requests[4][0] >= 1


def test_requests_run_together_but_within_the_rate_limit(tmp_path, server, job):
    together = threading.Barrier(4, timeout=60)
    server.fault = lambda number, _: _meet(together) if 1 < number <= 5 else None
    run_here(job(concurrency=4, requests_per_minute=1200), tmp_path / "store")
    times = [when for when, _, _ in server.requests]
    assert not together.broken
    assert times[-1] - times[1] >= 0.9 * 38 * 60 / 1200


def _meet(barrier):
    barrier.wait()


@pytest.mark.parametrize(("status", "advice"), [(401, "`api_key_env`"), (404, "`model` and `url`")])
def test_a_wrong_key_or_name_stops_at_the_first_request(tmp_path, server, job, status, advice):
    server.fault = lambda *_: (status, {}, json.dumps({"error": {"message": f"bad {KEY}"}}))
    with pytest.raises(
        raybench.InputError, match=rf"answered {status}.*\[secret\].*Check {advice}"
    ):
        run_here(job(api_key_env="MY_KEY"), tmp_path / "store")
    assert [headers["Authorization"] for *_, headers in server.requests] == [f"Bearer {KEY}"]


def test_a_filtered_prompt_counts_as_refused(tmp_path, server, job):
    filtered = 400, {}, json.dumps({"error": {"code": "content_filter"}})
    server.fault = lambda _, prompt: filtered if "order 7 " in prompt else None
    [result] = run_here(job(), tmp_path / "store").all
    assert result.prediction.record["faults"] == {"refused": 1}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"api_key_env": KEY}, "not the key itself"),
        ({"url": f"http://me:{KEY}@127.0.0.1/v1"}, "Give those in `api_key_env`"),
        ({"url": f"http://:{KEY}@127.0.0.1/v1"}, "Give those in `api_key_env`"),
        ({"url": f"http://me:a/{KEY}@127.0.0.1/v1"}, "Give those in `api_key_env`"),
        ({"api_key_env": "NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(tmp_path, job, keys, message):
    with pytest.raises(raybench.InputError, match=message) as caught:
        run_here(job(**keys), tmp_path / "store")
    assert KEY not in str(caught.value)


def test_a_driver_killed_halfway_repeats_no_stored_reply_and_keeps_no_key(tmp_path, server, job):
    server.fault = lambda number, _: "stall" if number > 200 else None
    arguments = "run", job(rows=400, api_key_env="MY_KEY"), "--store", tmp_path / "store"
    driver = start(*arguments)
    wait_until(lambda: len(server.requests) >= 208 or driver.poll() is not None)
    kill_tree(driver.pid)
    finish(driver)

    server.fault = lambda *_: None
    done = succeed(*arguments)
    assert len(set(server.answered)) == 400
    # A sample is asked again before the second run, and another at its end.
    assert len(server.answered) <= 400 + 50 + 100
    assert KEY not in done.stdout + done.stderr
    files = [path for path in (tmp_path / "store").rglob("*") if path.is_file()]
    assert {"mlflow.db", "report.html"} <= {path.name for path in files}
    assert not any(KEY.encode() in path.read_bytes() for path in files)
