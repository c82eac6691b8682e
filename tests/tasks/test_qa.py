import json

import numpy as np
import pyarrow as pa
import pytest

from raybench._noise import load_noise
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.base import Codec
from raybench._tasks import TASKS
from raybench._tasks.roles import ARROW_TYPES

QA = TASKS["qa"]
OFFICIAL_NAMES = {
    "f1": "f1",
    "exact_match": "exact",
    "f1_has_answer": "HasAns_f1",
    "f1_no_answer": "NoAns_f1",
}
LONG = "It rained all day. " * 12 + "Ada lives in Oslo."


def questions(*rows):
    """From (context, answer or None). An answer is at its last place in the context."""
    answers = [
        {"text": [answer], "answer_start": [context.rindex(answer)]}
        if answer
        else {"text": [], "answer_start": []}
        for context, answer in rows
    ]
    return pa.table(
        {
            "question": ["Where?"] * len(rows),
            "context": [context for context, _ in rows],
            "answers": pa.array(answers, ARROW_TYPES["answers"]),
        }
    )


def answer_with(examples, codec, logits_of):
    """The answers of a model that gives `logits_of(pieces)` as both start and end logits."""

    def logits(feature):
        pieces = codec.tokenizer.convert_ids_to_tokens(feature["input_ids"])
        return np.array([logits_of(pieces)] * 2, float).T

    outputs = (
        [(feature, logits(feature)) for feature in encoded.features]
        for encoded in HEADS["qa"].encode(examples.to_pylist(), codec)
    )
    return HEADS["qa"].decode(QA.inputs(examples), outputs, codec)["prediction"]


@pytest.mark.parametrize("system", ["predictions-bert.json", "predictions-bidaf-elmo.json"])
@pytest.mark.parametrize("questions", ["gold-answers.json", "dev-subset.json"])
def test_scores_equal_the_official_evaluator(real_data, score, system, questions):
    def load(name):
        return json.loads((real_data / "squad2" / name).read_bytes())

    if questions == "gold-answers.json":
        gold = load(f"oracle/{questions}")
    else:
        gold = {
            qa["id"]: [answer["text"] for answer in qa["answers"]]
            for article in load(questions)["data"]
            for paragraph in article["paragraphs"]
            for qa in paragraph["qas"]
        }
    predicted, official = load(f"oracle/{system}"), load("oracle/scores.json")[system][questions]
    scores = score(QA, [{"text": texts} for texts in gold.values()], [predicted[id] for id in gold])
    assert len(gold) == official["total"]
    for ours, theirs in OFFICIAL_NAMES.items():
        assert 100 * scores[ours] == pytest.approx(official[theirs], abs=1e-6)


@pytest.mark.parametrize(
    ("golds", "answer", "exact", "f1"),
    [
        (["The U.S. Army"], "us  army!", 1, 1),
        (["in Oslo", "Oslo, Norway"], "Oslo Norway today", 0, 4 / 5),
        (["very very far"], "very far far", 0, 2 / 3),
        (["Oslo"], "", 0, 0),
        (["the", "Oslo"], "", 0, 0),
        ([], "", 1, 1),
        ([], "Oslo", 0, 0),
    ],
)
def test_worked_examples(score, golds, answer, exact, f1):
    scores = score(QA, [{"text": golds}], [answer])
    present, absent = ("f1_has_answer", "f1_no_answer")[:: 1 if golds else -1]
    assert scores == pytest.approx({"f1": f1, "exact_match": exact, present: f1, absent: None})


def test_an_answer_follows_letters_inserted_before_and_inside_it():
    rows = [("skipped", "skipped"), ("none", None), ("😀 Oslo or rather (Oslo) it is", "Oslo")]
    examples = questions(*rows).slice(1)
    edited = load_noise("insert", per="letters").apply(
        QA.texts(examples, "context"), 100, seed=0, split="", field="", rows=np.arange(2)
    )
    nothing, noisy = QA.rewrite(examples, "context", edited).to_pylist()
    start, end = noisy["context"].index("(") + 1, noisy["context"].index(")")
    assert start > rows[2][0].rindex("Oslo")
    assert end - start > len("Oslo")
    assert noisy["answers"] == {"text": [noisy["context"][start:end]], "answer_start": [start]}
    assert nothing["answers"] == {"text": [], "answer_start": []}


def test_an_answer_in_a_later_window_is_found(codec_for):
    def logits_of(pieces):
        # Windows without the answer are far surer of that than the last is of its answer.
        nothing = 1 if "Oslo" in pieces else 9
        return [{"[CLS]": nothing, "Oslo": 2}.get(piece, 0) for piece in pieces]

    examples = questions((LONG, "Oslo"), ("It rained all day. " * 12, None))
    codec = codec_for(QA, max_length=48)
    assert [
        len(encoded.features) for encoded in HEADS["qa"].encode(examples.to_pylist(), codec)
    ] == [3, 2]
    assert answer_with(examples, codec, logits_of) == ["Oslo", ""]


def test_a_model_abstains_only_on_data_with_unanswerable_questions(codec_for):
    def logits_of(pieces):
        return [{"[CLS]": 5, "Where": 9, "Oslo": 2}.get(piece, 0) for piece in pieces]

    answerable, codec = ("Ada lives in Oslo.", "Oslo"), codec_for(QA)
    assert answer_with(questions(answerable), codec, logits_of) == ["Oslo"]
    assert answer_with(questions(answerable, ("Rain.", None)), codec, logits_of) == ["", ""]


def test_an_answer_never_ends_before_it_starts_or_runs_too_long(codec_for):
    examples, codec = questions(("Bergen " + LONG, "Oslo")), codec_for(QA, max_length=128)
    [[feature]] = (encoded.features for encoded in HEADS["qa"].encode(examples.to_pylist(), codec))
    pieces = codec.tokenizer.convert_ids_to_tokens(feature["input_ids"])
    starts, ends = {"Bergen": 9, "Ada": 8}, {"Bergen": -9, "Oslo": 8, "Where": 20}
    logits = np.array([[starts.get(piece, 0), ends.get(piece, 0)] for piece in pieces], float)
    logits[pieces.index("Ada") - 1, 1] = 10
    found = HEADS["qa"].decode(QA.inputs(examples), iter([[(feature, logits)]]), codec)
    assert found["prediction"] == ["Ada lives in Oslo"]


def test_the_target_is_the_marked_place_and_not_the_first(codec_for, family):
    context = "Oslo, and then Oslo again"
    [encoded] = HEADS["qa"].encode(questions((context, "Oslo")).to_pylist(), codec_for(QA, family))
    [feature] = encoded.features
    first, last = feature["target"]
    assert (feature["starts"][first], feature["ends"][last]) == (15, 19)


def test_a_long_question_leaves_room_for_the_context(codec_for, echo, family):
    examples = questions((LONG, "Oslo")).set_column(0, "question", [["Where is it? " * 50]])
    codec = codec_for(QA, family, 24)
    [encoded] = HEADS["qa"].encode(examples.to_pylist(), codec)
    assert encoded.truncated
    assert max(len(feature["input_ids"]) for feature in encoded.features) == 24
    assert echo(QA, examples, codec)["prediction"].to_pylist() == ["Oslo"]


def test_an_empty_context_has_no_answer(codec_for, echo, family):
    predictions = echo(QA, questions(("", None)), codec_for(QA, family))
    assert predictions["prediction"].to_pylist() == [""]


def test_no_answer_is_the_class_token_where_that_comes_last():
    from transformers import XLNetTokenizer

    pieces = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "▁Where?", "▁rain"]
    tokenizer = XLNetTokenizer(vocab=[(piece, 0.0) for piece in pieces])
    [encoded] = HEADS["qa"].encode(
        questions(("rain " * 20, None)).to_pylist(), Codec(tokenizer, 12)
    )
    assert len(encoded.features) > 1
    for feature in encoded.features:
        assert [pieces[feature["input_ids"][at]] for at in feature["target"]] == ["<cls>"] * 2
