"""What a served model is asked, for the servers and models that differ from the usual."""

import json
import re

import numpy as np
import pytest

import raybench
from raybench._errors import AnswerError
from raybench._report.cautions import cautions
from raybench._report.tables import score_tables
from raybench._study.reading import read_results
from raybench._systems.http.responses import read_likelihood
from raybench._systems.llm.answer_formats import LabelFormat
from tests.rechecks import no_check_before_a_run, no_second_asking
from tests.studies import invoke, run_here, write_job


def says(content, reason="stop", prompt_tokens=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": reason}
    return {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 5}}


def truth(body):
    return "late" if "is late" in body["messages"][-1]["content"] else "fine"


def test_the_prompt_offers_every_label_of_the_data_set(tmp_path, server):
    for name, labels in ("train", "Apple fig late"), ("test", "fine late pear " * 4):
        rows = (f"order {n} is {label},{label}\n" for n, label in enumerate(labels.split()))
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(rows))
    dataset = {"name": "orders", "task": "classification", "train": "train.csv", "test": "test.csv"}
    job = write_job(
        tmp_path, [{"url": server.url, "model": "smol"}], [0], dataset | {"limit": {"test": 2}}
    )
    rows = run_here(job, tmp_path / "store").rows()
    assert "one of: Apple, fig, fine, late, pear." in server.answered[0]
    (tmp_path / "train.csv").unlink()
    results = read_results(raybench.Job.from_yaml(job), tmp_path / "store")
    assert (results.rows(), results.outdated) == (rows, set())


@pytest.mark.parametrize(
    ("tokens", "answer", "expected"),
    [
        (["Q", ":", " sea", " blue", "."], " sea blue", [2, 3]),
        (["<|begin_of_text|>", "Q", ":", " blue", "."], " blue", [3]),
        (["<s>", "▁Q", ":", "▁", "7", "</s>"], " 7", [3, 4]),
        (["Q", ":", "Ġblue"], " blue", [2]),
        (["Q", ":", " blue", " blue"], " blue", [2]),
        (["Q", ":", " blue", "\n", "Q"], " blue\n", [2, 3]),
        (["Q", ":", " ", "�", "�", "."], " 海", [2, 3, 4]),
    ],
)
def test_the_answers_tokens_are_found_without_offsets(tokens, answer, expected):
    values = [None, *(-(2.0**at) for at in range(1, len(tokens)))]
    scores = {"tokens": tokens, "token_logprobs": values, "text_offset": [-1] * len(tokens)}
    reply = read_likelihood("Q:", answer, {"choices": [{"logprobs": scores}]})
    assert reply.log_likelihood == sum(values[at] for at in expected)


def test_tokens_that_do_not_spell_the_answer_are_refused():
    scores = {"tokens": ["token_id:1"] * 4, "token_logprobs": [None, -1, -1, -1]}
    with pytest.raises(raybench.InputError, match="do not spell the answer"):
        read_likelihood("Q:", " blue", {"choices": [{"logprobs": scores}]})


def test_a_label_that_begins_with_another_can_win(tmp_path, server, job):
    def respond(body):
        tokens = [*re.findall(r"\n|\s*\S+", body["prompt"]), "."]
        wanted = [" card", " lost", "\n"] if "is late" in body["prompt"] else [" card", "\n"]
        start = tokens.index("Answer:") + 1
        values = [
            -0.1 if at < start or tokens[start : at + 1] == wanted[: at + 1 - start] else -5
            for at in range(len(tokens))
        ]
        return {"choices": [{"logprobs": {"tokens": tokens, "token_logprobs": values}}]}

    server.respond = respond
    path = job(answer="likelihood", labels={"card": "fine", "card lost": "late"})
    assert run_here(path, tmp_path / "store").all[0].value == 1


@pytest.mark.parametrize(
    ("unfinished", "finished"),
    [
        (says(None, "length"), "{}"),
        (says("", "length", reasoning_content="Is it late"), "{}"),
        (says("<think>Is it late", "length"), "<think>Fine or late.</think>{}"),
        (says("Okay, is it late", "length"), "Okay, fine or late.</think>{}"),
    ],
)
def test_a_reasoning_model_needs_no_settings(tmp_path, server, job, unfinished, finished):
    def respond(body):
        if "max_tokens" in body:
            return 400, {"error": "Use 'max_completion_tokens' instead."}
        if "temperature" in body:
            return 400, {
                "error": {"message": "Only the default is supported", "param": "temperature"}
            }
        if body["max_completion_tokens"] > 5000:
            return 400, {"error": "This model's maximum context length is 5000 tokens."}
        has_room = body["max_completion_tokens"] > 500
        paid.append(body)
        return says(finished.format(truth(body))) if has_room else unfinished

    server.respond, paid = respond, []
    assert run_here(job(), tmp_path / "store").all[0].value == 1
    assert len({json.dumps(body) for body in paid}) == 40 + 1


def test_a_limit_that_equals_the_default_is_not_confused_with_it(tmp_path, server, job):
    def respond(body):
        has_room = body["max_tokens"] > 32 or "order 1" not in body["messages"][-1]["content"]
        return says(truth(body)) if has_room else says("<think>Is it", "length")

    server.respond = respond
    limited, free, again = (
        run_here(job(rows=10, **keys), tmp_path / "store").all[0].prediction.record["faults"]
        for keys in ({"max_new_tokens": 32}, {}, {"max_new_tokens": 32})
    )
    assert (limited, free, again) == ({"cut short": 1}, {}, {"cut short": 1})


def test_words_with_one_label_have_their_likelihoods_summed():
    format = LabelFormat(None, {"late": "bad", "lost": "bad", "fine": "good"}, by_likelihood=True)
    row = format.choose(np.log([0.3, 0.3, 0.4]), {})
    assert (row["prediction"], row["confidence"]) == ("bad", pytest.approx(0.6))


def test_a_key_among_the_options_is_refused(tmp_path, job):
    with pytest.raises(raybench.InputError, match="`options` would be stored with its key"):
        run_here(job(options={"api_key": "abc"}), tmp_path / "store")


def test_options_are_passed_on_and_null_removes_a_field(tmp_path, server, job, monkeypatch):
    no_second_asking(monkeypatch)
    bodies = []
    server.respond = bodies.append
    options = {"temperature": None, "max_completion_tokens": 99, "reasoning_effort": "low"}
    run_here(job(options=options), tmp_path / "store")
    del bodies[0]["messages"]
    assert bodies[0] == {"model": "smol", "max_completion_tokens": 99, "reasoning_effort": "low"}
    run_here(job(options=options | {"reasoning_effort": "high"}), tmp_path / "store")
    assert len(bodies) == 80


@pytest.mark.parametrize(
    ("keys", "response", "message"),
    [
        ({"max_new_tokens": 32}, says("", "length"), "cut short.*Raise `max_new_tokens`"),
        ({"options": {"max_tokens": 9}}, says("", "length"), "cut short"),
        ({}, says("", "length"), "cut short.*Raise `max_new_tokens`"),
        ({}, says("Good morning!"), "unreadable, such as 'Good morning!'.*`labels`"),
        ({}, says("I can't help with late orders."), "refused"),
    ],
)
def test_it_stops_if_the_first_replies_are_all_unusable(
    tmp_path, server, job, keys, response, message
):
    server.respond = lambda _: response
    with pytest.raises(AnswerError, match=f"none of the first 12 replies.*{message}"):
        run_here(job([0, 5], rows=400, **keys), tmp_path / "store")
    assert len(server.requests) <= 13


def test_each_fault_is_counted_apart_at_each_level(tmp_path, server, job):
    def respond(body):
        number = int(re.search(r"\d+", body["messages"][-1]["content"])[0])
        if number < 4:
            return says(f"I'm sorry, but I cannot say if it is {truth(body)}.")
        if number < 6:
            return says(f"It may be {truth(body)}, or else", "length")
        return says(
            [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": truth(body)}]
        )

    server.respond = respond
    results = run_here(job(max_new_tokens=9), tmp_path / "store")
    [row] = (row for row in results.rows() if row["metric"] == "accuracy")
    assert (row["value"], row["refused_share"], row["cut_short_share"]) == (0.85, 0.1, 0.05)
    lines = [[cell.strip() for cell in line] for line in score_tables(results)[0].lines()[2:]]
    assert lines == [["replies refused", "10.0%"], ["replies cut short", "5.0%"]]


@pytest.mark.parametrize(
    ("words", "context", "says_so"),
    [(900, 256, {}), (1800, 2048, {"system_fingerprint": "fp_ollama"})],
)
def test_a_prompt_that_the_server_cut_is_noticed(tmp_path, server, job, words, context, says_so):
    def respond(body):
        tokens = min(len(body["messages"][-1]["content"]) // 4, context)
        return says(truth(body), prompt_tokens=tokens) | says_so

    server.respond, path = respond, job()
    with (tmp_path / "test.jsonl").open("a") as file:
        file.write("\n" + json.dumps({"text": "word " * words + "is late", "label": "late"}))
    results = run_here(path, tmp_path / "store")
    assert results.all[0].prediction.record["faults"] == {"rejected": 1}
    assert any(f"read only {context:,} tokens" in caution for caution in cautions(results))


@pytest.mark.parametrize("is_changed", [True, False])
def test_a_new_reader_reads_the_stored_replies_again(
    tmp_path, server, job, monkeypatch, is_changed
):
    server.word = lambda prompt: "late" if "is late" in prompt else "fine"
    with monkeypatch.context() as earlier:
        earlier.setattr("raybench._systems.base.READER_VERSION", 1)
        if is_changed:
            earlier.setattr("raybench._reading.reader.Reader.read", lambda *_: ("late", None))
        before = run_here(path := job(), tmp_path / "store").all[0].value
    stored = read_results(raybench.Job.from_yaml(path), tmp_path / "store")
    assert stored.all[0].value == before == (pytest.approx(1 / 3) if is_changed else 1)
    assert any("outdated" in caution for caution in cautions(stored)) == is_changed
    assert ("outdated" in invoke("check", path, "--as-stored").output) == is_changed

    # What is left is the check that the server has not changed, which every run makes.
    no_check_before_a_run(monkeypatch)
    asked = len(server.requests)
    assert run_here(path, tmp_path / "store").all[0].value == 1
    assert len(server.requests) == asked
    assert invoke("check", path, "--as-stored").exit_code == 0
