import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from raybench._errors import InputError
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.base import Codec
from raybench._tasks import TASKS

CLASSIFICATION, REGRESSION = TASKS["classification"], TASKS["regression"]


def test_two_classes_by_a_worked_example(score):
    # "Spam" has F1 2/4 and "ham" 4/6. The positive class is the later one, whatever its case.
    gold, predicted = ["Spam", "Spam", "ham", "ham", "ham"], ["Spam", "ham", "Spam", "ham", "ham"]
    assert score(CLASSIFICATION, gold, predicted) == pytest.approx(
        {"f1": 7 / 12, "accuracy": 3 / 5, "f1_binary": 1 / 2}
    )


def test_three_classes_by_a_worked_example(score):
    scores = score(CLASSIFICATION, list("aabc"), list("aaba"))
    assert scores == pytest.approx({"f1": (4 / 5 + 1 + 0) / 3, "accuracy": 3 / 4})


def test_predicting_a_class_that_the_data_lacks_is_only_a_miss(score):
    scores = score(CLASSIFICATION, list("aabb"), list("aabc"))
    assert scores["f1"] == pytest.approx((1 + 2 / 3) / 2)


@given(st.lists(st.tuples(st.sampled_from("abC"), st.sampled_from("abCd")), min_size=1))
def test_scores_equal_scikit_learn(score, pairs):
    gold, predicted = map(list, zip(*pairs, strict=True))
    scores = score(CLASSIFICATION, gold, predicted)
    expected = f1_score(gold, predicted, labels=sorted(set(gold)), average="macro")
    assert scores["f1"] == pytest.approx(expected)
    assert scores["accuracy"] == pytest.approx(accuracy_score(gold, predicted))


def test_the_likeliest_class_is_predicted_with_its_probability():
    outputs = iter([[({}, np.log([1, 3]))], [({}, np.array([1000.0, 0]))]])
    found = pa.table(HEADS["classification"].decode(None, outputs, Codec(None, 8, ("no", "yes"))))
    assert found["prediction"].to_pylist() == ["yes", "no"]
    assert found["confidence"].to_pylist() == pytest.approx([0.75, 1])


def test_one_class_is_too_few_to_train_on():
    with pytest.raises(InputError, match="only the label 'spam'"):
        HEADS["classification"].new_labels(["spam"])


def test_correlations_by_a_worked_example(score):
    # Deviations (-1, 0, 1) and (-1, 3, -2); ranks (1, 2, 3) and (2, 3, 1).
    pearson, spearman = -1 / math.sqrt(2 * 14), -1 / 2
    assert score(REGRESSION, [1.0, 2.0, 3.0], [1.0, 5.0, 0.0]) == pytest.approx(
        {"correlation": (pearson + spearman) / 2, "pearson": pearson, "spearman": spearman}
    )


@pytest.mark.parametrize(
    ("gold", "predicted"), [([1.0, 2.0], [3.0, 3.0]), ([3.0, 3.0], [1.0, 2.0]), ([1.0], [2.0])]
)
def test_correlation_with_a_constant_is_undefined(score, gold, predicted):
    assert score(REGRESSION, gold, predicted) == dict.fromkeys(REGRESSION.metrics)


def test_a_value_is_decoded_as_it_is():
    outputs = iter([[({}, np.array([-0.5], np.float32))], [({}, np.array([7], np.float32))]])
    assert HEADS["regression"].decode(None, outputs, Codec(None, 8)) == {"prediction": [-0.5, 7]}


def test_a_long_pair_is_cut_from_its_longer_text_and_says_so(codec_for):
    codec = codec_for(REGRESSION, max_length=8)
    examples = [
        {"text": "a b c", "text_pair": "d e", "label": 1.5},
        {"text": "a b c d e f", "text_pair": "g h", "label": 4.0},
    ]
    fits, cut = HEADS["regression"].encode(examples, codec)
    assert (fits.tokens, fits.truncated, cut.tokens, cut.truncated) == (8, False, 11, True)
    [feature] = cut.features
    assert codec.tokenizer.decode(feature["input_ids"]) == "[CLS] a b c [SEP] g h [SEP]"
    assert feature["token_type_ids"] == [0, 0, 0, 0, 0, 1, 1, 1]
    assert feature["target"] == 4


def test_a_tokenizer_without_offsets_classifies_but_cannot_tag():
    from transformers import ByT5Tokenizer

    codec = Codec(ByT5Tokenizer(), 4, ("no", "yes"))
    [encoded] = HEADS["classification"].encode([{"text": "abcdef", "label": "yes"}], codec)
    # ByT5's ids are bytes plus 3, and 1 ends the text.
    assert encoded.features[0]["input_ids"] == [100, 101, 102, 1]
    with pytest.raises(InputError, match="ByT5Tokenizer cannot say where"):
        list(HEADS["ner"].encode([{"tokens": ["a"], "tags": ["O"]}], codec))
