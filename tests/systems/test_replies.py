"""One stage reads the replies of a function, a service and a served model."""

import json
import runpy

import pytest

import raybench
from raybench._report.cautions import cautions
from raybench._systems.replies.reader import ReplyReader
from raybench._systems.replies.shapes import Labels
from raybench._tasks import TASKS
from tests.reading.test_calls import CALLS, GOLD, UNKNOWN
from tests.rechecks import no_check_before_a_run
from tests.studies import ROOT, run_here, stored_bytes
from tests.systems.bot import Bot

FUNCTION = """
import json, pathlib
def predict(texts, *_):
    replies = json.loads(pathlib.Path("replies.json").read_text())
    with open("asked", "a") as asked:
        asked.writelines(text + "\\n" for text in texts)
    return [replies[text] for text in texts]
"""


@pytest.fixture
def systems(tmp_path):
    """Runs the three on some examples. Each gives the `reply` that its example has."""
    replies = {}

    def respond(body):
        if "messages" not in body:
            return {"id": len(bot.requests), "result": replies[body["text"]]}
        [reply] = (replies[text] for text in replies if text in body["messages"][-1]["content"])
        content = reply if isinstance(reply, str) else json.dumps(reply)
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}

    def run(task, examples, request=None, served=None, **keys):
        asked = "question" if request else "text"
        rows = [example | {asked: f"case {at:03}"} for at, example in enumerate(examples)]
        replies.update({row[asked]: row.pop("reply") for row in rows})
        (tmp_path / "replies.json").write_text(json.dumps(replies))
        (tmp_path / "test.json").write_text(json.dumps(rows))
        (tmp_path / "model.py").write_text(FUNCTION)
        models = [
            {"python": f"{tmp_path}/model.py:predict"} | keys,
            {"url": bot.url, "request": request or {"text": "{text}"}, "reply": "result"} | keys,
            {"url": bot.url, "model": "smol"} | keys | (served or {}),
        ]
        dataset = {"name": "cases", "task": task, "test": "test.json"}
        job = {"noise": {"levels": [0]}, "benchmarks": [{"dataset": dataset, "models": models}]}
        (tmp_path / "job.yaml").write_text(json.dumps(job))
        return run_here(tmp_path / "job.yaml", tmp_path / "store")

    with Bot(respond) as bot:
        run.asked = lambda: len(bot.requests) + len((tmp_path / "asked").read_text().splitlines())
        yield run


def column(results, name):
    return [results.store.table(result.prediction)[name].to_pylist() for result in results.all]


LABELS = [
    ("refund", "refund", None),
    (" Refund\n", "refund", None),
    ("card arrival", "card_arrival", None),
    ("This is about **card arrival**.", "card_arrival", None),
    ("<think>A refund? No.</think>card_arrival", "card_arrival", None),
    ("The answer is: refund", "refund", None),
    (["refund"], "refund", None),
    ({"label": "refund", "score": 0.9}, "refund", 0.9),
    ({"id": 7, "name": "refund", "confidence": 0.8}, "refund", 0.8),
    (
        [{"label": "refund", "score": 0.3}, {"label": "card_arrival", "score": 0.7}],
        "card_arrival",
        0.7,
    ),
    ({"refund": 0.4, "card_arrival": 0.6}, "card_arrival", 0.6),
    ('```json\n{"refund": 0.6, "card_arrival": 0.4}\n```', "refund", 0.6),
    ({"intent": "refund", "language": "en"}, "refund", None),
]
FAULTS = [
    (None, "unreadable"),
    ({"name": None, "confidence": 0.0}, "unreadable"),
    ("", "unreadable"),
    ("It may be a refund, or else card arrival.", "unreadable"),
    ("I'm sorry, but I can't help with that.", "refused"),
    ("[" * 5000 + "]" * 5000, "unreadable"),
]


def test_every_shape_of_label_reads_alike_from_all_three(systems):
    examples = [{"reply": reply, "label": label} for reply, label, _ in LABELS]
    examples += [{"reply": reply, "label": "refund"} for reply, _ in FAULTS]
    results = systems("classification", examples)
    assert column(results, "prediction") == [[row[1] for row in LABELS] + [""] * len(FAULTS)] * 3
    assert column(results, "confidence") == [[row[2] for row in LABELS] + [None] * len(FAULTS)] * 3
    assert column(results, "fault") == [[None] * len(LABELS) + [row[1] for row in FAULTS]] * 3


def test_every_shape_of_call_reads_alike_from_all_three(systems):
    examples = [{"reply": reply, "answer": GOLD} for reply in CALLS.values()]
    examples += [{"reply": reply, "answer": []} for reply in [None, *UNKNOWN]]
    results = systems("structured", examples)
    for result in results.all:
        assert result.prediction.record["failures"] == {"a call in an unknown form": len(UNKNOWN)}
        assert result.prediction.record["faults"] == {"unreadable": len(UNKNOWN)}


@pytest.mark.parametrize(
    ("task", "example", "replies", "answer"),
    [
        ("generation", {"answer": "42"}, [42, "42", "So **42**.", {"answer": "42"}], "42"),
        ("summarization", {"summary": "Late."}, ["Late.", "<think>Hm.</think> Late."], "Late."),
        (
            "multiple_choice",
            {"choices": ["red", "blue"], "label": 1},
            ["B", "blue", "The answer is (B).", {"answer": "B"}],
            1,
        ),
        (
            "qa",
            {"context": "It is in Oslo.", "answers": {"text": ["Oslo"], "answer_start": [9]}},
            ["Oslo", "**Oslo**", "The answer is Oslo", {"answer": "Oslo", "score": 0.9}],
            "Oslo",
        ),
    ],
)
def test_the_other_tasks_read_alike_from_all_three(systems, task, example, replies, answer):
    request = {"text": "{question}"} | ({"context": "{context}"} if task == "qa" else {})
    examples = [example | {"reply": reply} for reply in replies]
    results = systems(task, examples, request if task in ("qa", "multiple_choice") else None)
    assert column(results, "prediction") == [[answer] * len(replies)] * 3


def test_stored_replies_are_read_again_with_no_request(systems, monkeypatch):
    no_check_before_a_run(monkeypatch)
    pairs = ("refund", "refund"), ("card", "card"), ("money_back", "refund"), ("card", "card")
    examples = [{"reply": reply, "label": label} for reply, label in pairs]

    def predictions(**keys):
        return column(
            systems("classification", examples, served={"prompt": "{text}"}, **keys), "prediction"
        )

    assert [own[2] for own in predictions()] == ["money_back", "money_back", ""]
    asked = systems.asked()

    labels = {"money_back": "refund", "refund": "refund"}
    assert predictions(labels=labels) == [["refund", "card", "refund", "card"]] * 3

    examples[3]["label"] = "a new class"
    assert predictions(labels=labels) == [["refund", "card", "refund", "card"]] * 3

    monkeypatch.setattr("raybench._systems.base.READER_VERSION", 99)
    new_reader = "raybench._systems.replies.reader.ReplyReader._answer"
    monkeypatch.setattr(new_reader, lambda *_: {"prediction": "card"})
    assert predictions(labels=labels) == [["card"] * 4] * 3
    assert systems.asked() == asked


def test_labels_with_one_name_have_their_probabilities_summed(systems):
    reply = {"refund": 0.3, "money_back": 0.3, "card": 0.4}
    examples = [{"reply": reply, "label": "refund"}, {"reply": "card", "label": "card"}]
    results = systems(
        "classification", examples, labels={"money_back": "refund", "refund": "refund"}
    )
    assert column(results, "prediction") == [["refund", "card"]] * 3
    assert column(results, "confidence") == [[0.6, None]] * 3


def test_a_label_that_the_data_lacks_is_wrong_and_not_unreadable(tmp_path):
    words = ["refund", "cancel", "invoice", "refund_status", "refund status"]
    rows = [{"text": word, "label": "cancel" if word == "cancel" else "refund"} for word in words]
    found = raybench.audit(lambda texts: texts, rows, levels=[0])
    results = found._results
    assert column(results, "prediction") == [words]
    assert results.all[0].prediction.record["faults"] == {}
    assert not any("unreadable" in caution for caution in cautions(results))


def test_a_function_is_never_advised_to_change_a_prompt():
    rows = [{"text": word, "label": word} for word in ("refund", "cancel", "other")]
    found = raybench.audit(
        lambda texts: [None if t == "other" else t for t in texts], rows, levels=[0]
    )
    [caution] = (caution for caution in cautions(found._results) if "unreadable" in caution)
    assert "prompt" not in caution


def test_a_missing_number_is_counted_and_is_no_outlier():
    rows = [{"text": str(number), "label": number} for number in (101, 102, 103, 104, 105)]
    found = raybench.audit(
        lambda texts: [None if text == "103" else float(text) for text in texts],
        rows,
        task="regression",
        levels=[0],
    )
    assert found.rows[0]["value"] == pytest.approx(1)
    assert found._results.all[0].prediction.record["faults"] == {"unreadable": 1}


@pytest.mark.parametrize(
    ("case", "function", "data", "score"),
    [
        ("calls-matched-greedily", "large_first", "BFCL_v4_tea.json", 1),
        ("calls-matched-greedily", "large_last", "BFCL_v4_tea.json", 1),
        ("calls-on-separate-lines", "both", "two.jsonl", 1),
        ("calls-on-separate-lines", "extra", "one.jsonl", 0),
        ("gold-arguments-encoded-twice", "right", "chats.jsonl", 1),
        ("gold-arguments-encoded-twice", "empty", "chats.jsonl", 0),
        ("function-label-and-score", "scored", "test.csv", 1),
        ("function-label-and-score", "unsure", "test.csv", 11 / 12),
        *(
            ("other-call-shapes", function, data, score)
            for function in ("anthropic", "langchain", "responses")
            for data, score in (("calls.jsonl", 1), ("none.jsonl", 0))
        ),
    ],
)
def test_reported_cases(case, function, data, score):
    folder = ROOT / "tests/cases/replies" / case
    task = "classification" if data == "test.csv" else "structured"
    found = raybench.audit(
        runpy.run_path(folder / "model.py")[function], folder / data, task=task, levels=[0]
    )
    [row] = (row for row in found.rows if row["metric"] in ("accuracy", "exact_match"))
    assert row["value"] == pytest.approx(score)


def test_thousands_of_classes_are_each_spelt_once_and_logged_in_part(monkeypatch, tmp_path):
    spelt, spell = [], Labels._spell
    monkeypatch.setattr(Labels, "_spell", lambda *args: spelt.append(args[1]) or spell(*args))
    scores = {f"intent {number}": 1e-5 for number in range(5000)}
    reader = ReplyReader(TASKS["classification"], list(scores), {})
    answers = [reader.read(scores | {label: 0.9}, {}) for label in ("intent 7", "intent 4999")]
    assert [answer["prediction"] for answer in answers] == ["intent 7", "intent 4999"]
    assert len(spelt) == 5000

    rows = [{"text": label, "label": label} for label in ("intent 7", "intent 4999")]
    found = raybench.audit(
        lambda texts: [scores | {text: 0.9} for text in texts], rows, levels=[0], store=tmp_path
    )
    assert found.rows[0]["value"] == 1
    assert len(stored_bytes(tmp_path / "answers")) < len(json.dumps(scores))
