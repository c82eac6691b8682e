"""A server's failure is never an answer, and no request is paid for twice or without end."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import raybench
from raybench._errors import AnswerError
from raybench._report.cautions import cautions
from raybench._report.tables import score_tables
from tests.rechecks import no_second_asking
from tests.studies import finish, run_here, start, stored_bytes, wait_until
from tests.systems.http.stand_in import KEY

pytestmark = pytest.mark.long


def ok(**body):
    return 200, {}, json.dumps(body)


def chat(content, reason="stop"):
    return ok(choices=[{"message": {"content": content}, "finish_reason": reason}])


FAILURES = {
    "error": chat("", "error"),
    "abort": chat("fi", "abort"),
    "top-level error": ok(error={"code": 502}, choices=[{"message": {"content": ""}}]),
    "content that is no text": chat({"text": 3}),
    "trickle": "trickle",
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_inside_a_200_is_sent_again(tmp_path, server, job, name):
    server.fault = lambda number, _: FAILURES[name] if number % 5 == 2 else None
    [result] = run_here(job(timeout=1), tmp_path / "store").all
    assert (result.value, result.prediction.record["faults"]) == (1, {})


@pytest.mark.parametrize("name", [name for name in FAILURES if name != "trickle"])
def test_a_failure_that_lasts_leaves_no_score_and_spoils_no_later_run(tmp_path, server, job, name):
    server.fault = lambda _, prompt: FAILURES[name] if "order 7 " in prompt else None
    with pytest.raises(AnswerError, match="this score is missing"):
        run_here(job(), tmp_path / "store")
    server.fault = lambda *_: None
    assert run_here(job(), tmp_path / "store").all[0].value == 1


@pytest.mark.parametrize(
    "odd",
    [
        chat("late \ud83d"),
        chat([{"type": "text", "text": "late"}]),
        ok(choices=[{"message": {"content": "late"}}], usage={"prompt_tokens": "many"}),
    ],
)
def test_an_odd_reply_that_holds_the_answer_is_read(tmp_path, server, job, odd):
    server.fault = lambda _, prompt: odd if "order 7 " in prompt else None
    assert run_here(job(), tmp_path / "store").all[0].value == 1


@pytest.mark.parametrize("keys", [{}, {"answer": "likelihood"}])
@pytest.mark.parametrize("order", [0, 7, 39])
@pytest.mark.parametrize("status", [400, 403])
def test_a_text_that_is_always_rejected_is_counted(tmp_path, server, job, status, order, keys):
    server.fault = lambda _, prompt: (status, {}, "no") if f"order {order} " in prompt else None
    results = run_here(job(**keys), tmp_path / "store")
    assert results.all[0].prediction.record["faults"] == {"rejected": 1}
    assert results.all[0].score.record["accuracy"] == 39 / 40
    assert any("1 of smol's 40 texts" in caution for caution in cautions(results))


def test_a_choice_that_a_filter_emptied_counts_as_refused(tmp_path, server, job):
    blocked = ok(choices=[{"finish_reason": "content_filter: PROHIBITED_CONTENT"}])
    server.fault = lambda _, prompt: blocked if "order 7 " in prompt else None
    [result] = run_here(job(), tmp_path / "store").all
    assert result.prediction.record["faults"] == {"refused": 1}


@pytest.mark.parametrize("good", [0, 100, 398])
def test_it_stops_when_the_server_turns_to_rejecting_everything(tmp_path, server, job, good):
    server.fault = lambda number, _: (400, {}, "no credit") if number > good else None
    with pytest.raises(AnswerError, match=r"the server rejected.*no credit"):
        run_here(job(rows=400, concurrency=1), tmp_path / "store")
    assert len(server.requests) < good + 100
    server.fault = lambda *_: None
    assert run_here(job(rows=400), tmp_path / "store").all[0].value == 1


@pytest.mark.parametrize("pause", ["86400", "inf", "Wed, 01 Jan 2200 00:00:00 GMT"])
def test_a_pause_of_hours_is_reported_and_not_waited_for(tmp_path, server, job, pause):
    server.fault = lambda number, _: (429, {"Retry-After": pause}, "") if number > 5 else None
    with pytest.raises(AnswerError, match="asks for a pause of"):
        run_here(job(), tmp_path / "store")


def test_ctrl_c_stops_the_requests(tmp_path, server, job):
    server.fault = lambda *_: time.sleep(0.05)
    driver = start("run", job(rows=4000), "--store", tmp_path / "store")
    wait_until(lambda: len(server.requests) > 40 or driver.poll() is not None)
    os.killpg(driver.pid, signal.SIGINT)
    before = len(server.requests)
    assert finish(driver).returncode == 130
    assert len(server.requests) - before <= 5 * 8


def test_two_runs_at_once_pay_once(tmp_path, server, job, monkeypatch):
    no_second_asking(monkeypatch)
    server.fault, path = lambda *_: time.sleep(0.02), job([0, 5, 10], rows=210)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run_here(path, tmp_path / "store").rows(), "ab")
    assert first == second
    # The later run may check a sample of what the earlier one has stored.
    assert len(server.requests) <= len(set(server.answered)) + 50


def test_many_replies_take_few_files_and_an_unchanged_text_is_asked_once(
    tmp_path, server, job, monkeypatch
):
    no_second_asking(monkeypatch)
    run_here(job([0, 2], rows=600), tmp_path / "store")
    assert 600 < len(server.answered) == len(set(server.answered)) < 1200
    assert sum(path.is_file() for path in (tmp_path / "store").rglob("*")) < 25


def test_a_search_counts_all_its_requests(tmp_path, server, job):
    # Some rounds then have no fault, and some have no count of tokens.
    server.fault = lambda _, prompt: None if "order " in prompt else chat("pardon?")
    searched = job([0, 20], noise={"kind": "typing", "search": "worst", "queries": 8})
    results = run_here(searched, tmp_path / "store")
    assert results.all[1].value < 0.5
    distinct = {prompt for _, prompt, _ in server.requests}
    assert len(distinct) > 100
    assert f"answered {len(distinct)} distinct requests" in score_tables(results)[0].notes[-1]


def test_nothing_that_is_meant_for_openai_goes_to_another_server(
    tmp_path, server, job, monkeypatch
):
    for name in "API_KEY", "ORG_ID", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: Bearer private")
    run_here(job(api_key_env="MY_KEY"), tmp_path / "store")
    assert {headers["Authorization"] for *_, headers in server.requests} == {f"Bearer {KEY}"}
    assert not any("private" in str(headers) for *_, headers in server.requests)


@pytest.mark.parametrize(
    "echo",
    [
        (400, {}, json.dumps({"error": f"bad key {KEY}"}).replace("/", "\\/")),
        (500, {}, f"{'x' * 285} {KEY}"),
        ok(error={"message": f"bad key {KEY}"}),
        chat(f"Your key {KEY} has expired."),
    ],
)
def test_a_key_that_the_server_repeats_is_neither_shown_nor_stored(tmp_path, server, job, echo):
    server.fault = lambda _, prompt: echo if "order 7 " in prompt else None
    try:
        results = run_here(job(api_key_env="MY_KEY"), tmp_path / "store")
        shown = str(results.store.table(results.all[0].prediction).to_pylist())
    except (AnswerError, raybench.InputError) as error:
        shown = str(error)
    assert "[secret]" in shown
    assert KEY[:6] not in shown
    assert KEY[:6].encode() not in stored_bytes(tmp_path / "store")
