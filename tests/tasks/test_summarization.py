import numpy as np
import pyarrow as pa
import pytest
from rouge_score.rouge_scorer import RougeScorer

from raybench._noise import load_noise
from raybench._systems.encoder.heads import HEADS
from raybench._tasks import TASKS
from raybench._training.features import IGNORED

SUMMARIZATION = TASKS["summarization"]


def test_rouge_equals_rouge_score_on_english(read, bundled, score):
    examples, _ = read(SUMMARIZATION, bundled / "adverts-train.jsonl")
    gold = [*examples["summary"].to_pylist(), ["It’s the U.S. drivers' pay_rate—$3.50 (§ 2)"]]
    predicted = [*examples["text"].to_pylist(), "its US driver pay rates: 3.50, it s 2"]
    scorer = RougeScorer(SUMMARIZATION.metrics, use_stemmer=True)
    oracle = list(map(scorer.score_multi, gold, predicted))
    expected = {name: np.mean([scores[name].fmeasure for scores in oracle]) for name in oracle[0]}
    assert min(expected.values()) > 0
    assert score(SUMMARIZATION, gold, predicted) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        ("the cats sat down", "The cat sat up."),
        ("Кошка сидит на окне", "кошка сидит на полу"),
        ("die Bären mögen Öl", "die Bären mögen Äl"),
        ("बिल्ली खिड़की पर बैठी", "बिल्ली खिड़की पर बैठा"),
        ("猫在窗上。", "猫在窗下"),
        ("GPU很快吗", "gpu很快了"),
    ],
)
def test_three_words_of_four_score_alike_in_every_script(score, gold, predicted):
    assert score(SUMMARIZATION, [[gold]], [predicted]) == pytest.approx(
        {"rouge1": 3 / 4, "rouge2": 2 / 3, "rougeL": 3 / 4}
    )


def test_the_nearest_reference_counts_and_an_empty_summary_scores_nothing(score):
    scores = score(SUMMARIZATION, [["dogs bark", "cats sit"], ["cats sit"]], ["cats sit", ""])
    assert scores == dict.fromkeys(SUMMARIZATION.metrics, 0.5)


def test_the_same_predictions_score_the_same_twice(read, bundled, score):
    examples, _ = read(SUMMARIZATION, bundled / "adverts-test.jsonl")
    first, second = (score(SUMMARIZATION, examples["summary"], examples["text"]) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("family", ["t5", "bpe"])
def test_padded_summaries_of_unequal_length_are_decoded(codec_for, family):
    codec = codec_for(SUMMARIZATION, family, max_summary_length=16)
    summaries = ["Drivers wanted.", "Two cooks are wanted in Leeds."]
    examples = [{"text": "An advert", "summary": [summary, "Other"]} for summary in summaries]
    outputs = []
    for encoded in HEADS["summarization"].encode(examples, codec):
        [feature] = encoded.features
        ids = np.full(16, IGNORED)
        ids[: len(feature["target"])] = feature["target"]
        outputs.append([(feature, ids)])
    assert HEADS["summarization"].decode(None, iter(outputs), codec) == {"prediction": summaries}


def test_the_prefix_comes_first_and_both_texts_are_cut_to_their_limits(codec_for):
    codec = codec_for(SUMMARIZATION, "t5", 5, max_summary_length=3, summary_prefix="summarize: ")
    [encoded] = HEADS["summarization"].encode(
        [{"text": "one two three", "summary": ["six four two"]}], codec
    )
    [feature] = encoded.features
    assert codec.tokenizer.decode(feature["input_ids"]) == "summarize: one two</s>"
    assert codec.tokenizer.decode(feature["target"]) == "six four</s>"
    assert (encoded.tokens, encoded.truncated) == (6, True)


def test_summaries_stay_clean():
    examples = pa.table({"text": ["Drivers are wanted"], "summary": [["Drivers wanted"]]})
    edited = load_noise().apply(
        SUMMARIZATION.texts(examples, "text"), 25, seed=0, split="", field="", rows=np.arange(1)
    )
    noisy = SUMMARIZATION.rewrite(examples, "text", edited)
    assert noisy["text"] != examples["text"]
    assert noisy["summary"] == examples["summary"]
