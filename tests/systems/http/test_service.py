"""What a service is sent, which of its replies are failures, and where its keys may go."""

import json
import socket
from collections import Counter

import pytest
import yaml

import raybench
from raybench import InputError, Job
from raybench._errors import AnswerError
from raybench._report.page import html_report
from raybench._systems.http.pacing import Pacer
from tests.rechecks import no_check_before_a_run
from tests.studies import invoke, run_here, stored_bytes, write_job
from tests.systems.bot import Bot

pytestmark = pytest.mark.long

TEXTS = [f"order {number} is {('fine', 'late')[number % 2]}" for number in range(200)]


def intent(body):
    return {"intent": body["text"].split()[-1]}


@pytest.fixture
def bot(monkeypatch):
    monkeypatch.setattr("raybench._systems.http.server.BACKOFF", 0.001)
    monkeypatch.setattr("raybench._answers.answerer.PAUSE_SECONDS", 0)
    with Bot(intent) as running:
        yield running


@pytest.fixture
def run(tmp_path, bot):
    def run(rows=12, task="classification", **keys):
        labels = range(rows) if task == "regression" else (text.split()[-1] for text in TEXTS)
        lines = (f"{text},{label}\n" for text, label in zip(TEXTS[:rows], labels, strict=False))
        (tmp_path / "test.csv").write_text("text,label\n" + "".join(lines))
        model = {"url": bot.url, "request": {"text": "{text}"}, "reply": "intent"} | keys
        dataset = {"name": "orders", "task": task, "test": "test.csv"}
        job = {"noise": {"levels": [0]}, "benchmarks": [{"dataset": dataset, "models": [model]}]}
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
        return run_here(tmp_path / "job.yaml", tmp_path / "store")

    return run


def accuracy(results):
    return results.all[0].score.record["accuracy"]


@pytest.mark.parametrize(
    ("failure", "reply"),
    [
        ({"error": "overloaded"}, "score"),
        ({"errors": [{"message": "overloaded"}], "score": None}, "score"),
        ({"error": "overloaded", "score": 0}, "score"),
        ({"status": "error", "message": "overloaded"}, "score"),
        ({"detail": "overloaded"}, "score"),
        ({"error": {"code": 503}}, "@"),
    ],
)
def test_an_error_inside_a_200_is_never_an_answer(bot, run, tmp_path, failure, reply):
    def score(body):
        number = int(body["text"].split()[1])
        return number if reply == "@" else {"score": number, "error": None}

    bot.respond = lambda body: failure if body["text"] == TEXTS[7] else score(body)
    with pytest.raises(AnswerError, match=r"this score is missing.*200 with the error.*order 7"):
        run(task="regression", reply=reply)
    bot.respond = lambda body: failure if len(bot.requests) % 5 == 3 else score(body)
    assert run(task="regression", reply=reply, concurrency=1).all[0].value == pytest.approx(1)


@pytest.mark.parametrize("keys", [{"request": {"text": "{text}"}}, {"model": "smol"}])
def test_an_address_where_nothing_listens_is_tried_only_three_times(
    bot, tmp_path, monkeypatch, keys
):
    turns, wait = [], Pacer.wait_for_a_turn
    monkeypatch.setattr(Pacer, "wait_for_a_turn", lambda pacer: turns.append(1) or wait(pacer))
    (tmp_path / "test.csv").write_text("text,label\nit came,fine\nwhere is it,late\n")
    dataset = {"name": "orders", "task": "classification", "test": "test.csv"}
    # A port that is bound, and not listening, refuses connections.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = {"url": f"http://127.0.0.1:{closed.getsockname()[1]}"} | keys
        job = write_job(tmp_path, [model], dataset=dataset, noise={"levels": [0]})
        with pytest.raises(AnswerError, match="the first request failed: no connection"):
            run_here(job, tmp_path / "store")
    assert len(turns) == 3


def test_a_null_intent_is_one_wrong_answer(bot, run):
    def respond(body):
        name = None if body["text"] == TEXTS[0] else intent(body)["intent"]
        return {"intent": {"name": name, "confidence": 0.9 if name else 0.0}}

    bot.respond = respond
    assert accuracy(run(rows=4)) == 0.75


def test_a_rejection_that_passes_is_asked_again(bot, run):
    bot.respond = lambda body: (403, {}, "no") if 50 < len(bot.requests) <= 60 else intent(body)
    assert accuracy(run(rows=200, concurrency=1)) == 1


def test_another_reply_path_reads_the_stored_responses(bot, run, monkeypatch):
    no_check_before_a_run(monkeypatch)
    bot.respond = lambda body: intent(body) | {"guess": "late"}
    assert accuracy(run(reply="guess")) == 0.5
    asked = len(bot.requests)
    assert (accuracy(run()), len(bot.requests)) == (1, asked)


def test_a_requests_id_is_no_sign_of_a_change(bot, run, capsys):
    bot.respond = lambda body: intent(body) | {"id": f"request {len(bot.requests)}"}
    assert run().all[0].cell == run().all[0].cell
    assert "vary" not in capsys.readouterr().err


def test_each_request_gets_a_session_of_its_own(bot, run):
    topics = {}
    bot.respond = lambda body: topics.setdefault(body["sender"], intent(body))
    keys = {
        "request": {"sender": "user-{session}", "text": "{text}"},
        "headers": {"X-Id": "{session}"},
    }
    first = run(url=bot.url + "/{session}", **keys)
    assert (accuracy(first), len(topics)) == (1, len(bot.requests))
    assert all(
        sent.path[1:] == sent.headers["X-Id"] == sent.body["sender"][5:] for sent in bot.requests
    )
    assert (
        run(url=bot.url + "/{session}", **keys).all[0].prediction.path
        == first.all[0].prediction.path
    )


@pytest.mark.parametrize("media_type", ["text/plain; charset=utf-8", "text/html"])
def test_plain_text_is_read(bot, run, media_type):
    bot.respond = lambda body: (200, {"Content-Type": media_type}, intent(body)["intent"])
    assert accuracy(run(reply="@")) == 1


@pytest.mark.parametrize(
    ("media_type", "text", "reply", "message"),
    [
        ("text/event-stream", 'data: {"delta": "late"}\n\n', "delta", "data: .*streaming off"),
        ("text/html", "<!DOCTYPE html><p>Sign in", "@", "Sign in.*Check `url`"),
        ("text/plain", "late", "intent", "'late'.*remove `reply`"),
        ("application/json", '{"intent": "la', "intent", "not valid JSON.*intent"),
        ("application/json", "[" * 10**5 + "]" * 10**5, "@", "nested too deeply"),
    ],
    ids=["a stream", "a page", "text", "broken", "deep"],
)
def test_any_other_reply_is_shown(bot, run, media_type, text, reply, message):
    bot.respond = lambda _: (200, {"Content-Type": media_type}, text)
    with pytest.raises((InputError, AnswerError), match=message):
        run(reply=reply)


@pytest.mark.parametrize("keys", [{}, {"request": None, "reply": None, "model": "smol"}])
@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(bot, tmp_path, status, keys):
    rows = [{"text": text, "label": text.split()[-1]} for text in TEXTS[:4]]
    (tmp_path / "test.json").write_text(json.dumps(rows))
    model = {"url": bot.url, "request": {"text": "{text}"}, "reply": "intent"} | keys
    dataset = {"name": "orders", "task": "classification", "test": str(tmp_path / "test.json")}
    models = [{name: value for name, value in model.items() if value}]
    with Bot(intent) as other:
        bot.respond = lambda _: (status, {"Location": other.url + "/x?sig=abc"}, "")
        with pytest.raises(InputError, match=f"a redirect to '{other.url}/x'"):
            run_here(Job(benchmarks=[{"dataset": dataset, "models": models}]), tmp_path / "store")
    assert (len(bot.requests), other.requests) == (1, [])


@pytest.mark.parametrize("is_literal", [True, False])
def test_no_key_is_stored_or_shown(bot, run, tmp_path, monkeypatch, is_literal):
    keys = {"URL": "SEKRET1/url", "BODY": "SEKRETbody123456789", "HEADER": "SEKRET2header"}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    url, body, header = (value if is_literal else f"${{{name}}}" for name, value in keys.items())
    settings = {
        "url": f"{bot.url}/chat?code={url}",
        "request": {"text": "{text}", "login": {"apiKey": body}, "max_tokens": 5},
        "headers": {"X-Auth": f"Token {header}"},
    }
    bot.respond = lambda _: (500, {}, json.dumps(keys))
    with pytest.raises(AnswerError) as failure:
        run(**settings)
    bot.respond = lambda sent: intent(sent) | {"echo": keys}
    results = run(**settings)

    sent = bot.requests[-1]
    assert sent.path.replace("%2F", "/") == "/chat?code=SEKRET1/url"
    assert (sent.body["login"], sent.headers["X-Auth"]) == (
        {"apiKey": keys["BODY"]},
        "Token SEKRET2header",
    )
    shown = [
        failure.value,
        html_report(results),
        results.plan,
        Job.from_yaml(tmp_path / "job.yaml"),
    ]
    shown = [str(thing) for thing in shown[:3]] + [repr(shown[3]), shown[3].model_dump_json()]
    assert "SEKRET" not in "".join(shown) + invoke("plan", tmp_path / "job.yaml").output
    assert b"SEKRET" not in stored_bytes(tmp_path / "store")
    assert raybench.load_results(tmp_path / "job.yaml", tmp_path / "store") == results.rows()


@pytest.mark.parametrize(
    "key", ["3f2b8c1e-7a4d-4e9b-b1c6-0d5e8f7a9c21", "bot12:AAHq4SEKRETx9Zk2Lm7Pw"]
)
def test_a_key_in_the_path_is_sent_and_not_stored(bot, run, tmp_path, key):
    results = run(url=f"{bot.url}/distilbert-base-uncased-sst-2/{key}/chat")
    assert bot.requests[-1].path == f"/distilbert-base-uncased-sst-2/{key}/chat"
    assert "/distilbert-base-uncased-sst-2/${SERVICE_PATH_2}/chat" in html_report(results)
    assert key.encode() not in stored_bytes(tmp_path / "store")
    assert raybench.load_results(tmp_path / "job.yaml", tmp_path / "store") == results.rows()


def test_a_literal_value_still_tells_two_services_apart(bot, run):
    first, second = (run(url=f"{bot.url}/chat?model={name}") for name in "ab")
    assert first.plan.key != second.plan.key
    assert min(Counter(sent.path for sent in bot.requests).values()) >= 12


def test_a_users_text_is_never_taken_for_a_variable(bot, run, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "abc")
    monkeypatch.setattr(f"{__name__}.TEXTS", ["${BOT_KEY} {session} fine", "late"])
    run(rows=2, request={"text": "${BOT_KEY}: ${text}"})
    assert "abc: $${BOT_KEY} {session} fine" in [sent.body["text"] for sent in bot.requests]


def test_a_request_has_the_types_that_its_yaml_shows(bot, run, tmp_path):
    run(request={"text": "{text}", "stream": False, "top_p": 0.5, "version": "1.10"})
    assert bot.requests[0].body | {"text": ""} == {
        "text": "",
        "stream": False,
        "top_p": 0.5,
        "version": "1.10",
    }
