"""A trained model's outputs get the data's names, or the model is refused."""

import re
from itertools import permutations

import numpy as np
import pytest
import yaml

from raybench._errors import InputError
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.base import Codec
from raybench._systems.encoder.heads.labels import labels_to_match
from raybench._tasks import TASKS

CLASSIFICATION, REGRESSION, NER = (TASKS[name] for name in ("classification", "regression", "ner"))
SENTIMENT = ("NEGATIVE", "NEUTRAL", "POSITIVE")
STARS = ("1 star", "2 stars", "3 stars")
UNNAMED = ("LABEL_0", "LABEL_1", "LABEL_2")
PEOPLE = ("B-PER", "I-PER", "O")


def refusal(task, outputs, seen, mapping=None):
    with pytest.raises(InputError) as caught:
        HEADS[task.name].match_labels(outputs, seen, mapping or {})
    return str(caught.value)


def offered(message):
    return yaml.safe_load(re.search(r"`(labels: .*)`", message)[1])["labels"]


@pytest.mark.parametrize(
    ("outputs", "seen", "mapping", "names"),
    [
        (("POSITIVE", "NEGATIVE"), ("negative", "Positive"), {}, ("Positive", "negative")),
        (SENTIMENT, ("negative", "positive"), {}, ("negative", "NEUTRAL", "positive")),
        (SENTIMENT, ("0", "1", "2"), {}, ("0", "1", "2")),
        (UNNAMED, ("0", "2"), {}, ("0", "1", "2")),
        (("1", "0"), ("0", "1"), {}, ("1", "0")),
        (("1", "2", "3"), ("1", "2"), {}, ("1", "2", "3")),
        (UNNAMED, ("a", "b"), {"label_0": "B", "1": "a", "LABEL_2": "a"}, ("b", "a", "a")),
        (SENTIMENT, ("0", "1"), {"negative": "0", "positive": "1"}, ("0", "NEUTRAL", "1")),
        (("yes", "no"), ("no", "yes"), {"yes": "no", "no": "yes"}, ("no", "yes")),
    ],
)
def test_classes_match_by_name_id_or_mapping(outputs, seen, mapping, names):
    assert HEADS["classification"].match_labels(outputs, seen, mapping) == names


@pytest.mark.parametrize(
    ("outputs", "seen", "mapping"),
    [
        (UNNAMED, ("delivery", "refund"), {}),
        (SENTIMENT, ("negative", "très: bon"), {}),
        (SENTIMENT, ("1", "2", "3"), {}),
        (SENTIMENT, ("0", "1"), {}),
        (SENTIMENT, ("0", "1", "2"), {"positive": "0"}),
        (STARS, ("1", "2"), {}),
        (("-1", "0", "1"), ("0", "1", "2"), {}),
        (("LABEL_1", "LABEL_0"), ("0", "1"), {}),
    ],
)
def test_doubtful_classes_are_refused_with_a_mapping_that_settles_it(outputs, seen, mapping):
    message = refusal(CLASSIFICATION, outputs, seen, mapping)
    assert f"its labels are {list(outputs)} and the data's are {list(seen)}" in message
    assert set(seen) <= set(HEADS["classification"].match_labels(outputs, seen, offered(message)))


@pytest.mark.parametrize(
    ("task", "outputs", "seen", "mapping", "complaint"),
    [
        (CLASSIFICATION, ("a", "b"), ("a", "b", "c"), {}, "too few outputs"),
        (CLASSIFICATION, SENTIMENT, ("a",), {"NEGATIV": "a"}, "Did you mean 'NEGATIVE'?"),
        (CLASSIFICATION, SENTIMENT, ("a",), {"0": "b", "negative": "a"}, "both its output"),
        (CLASSIFICATION, STARS, ("a",), {"1": "a"}, "which the model lacks"),
        (CLASSIFICATION, ("LABEL_0",), ("0", "1", "2"), {}, "`task: regression`"),
        (CLASSIFICATION, ("LABEL_0",), ("ham", "spam"), {}, '`labels: {"LABEL_0": "spam"}`'),
        (REGRESSION, SENTIMENT, (), {}, "`task: classification`"),
        (NER, PEOPLE, ("B-LOC", *PEOPLE), {}, "too few outputs"),
        (NER, ("O", "B-PER"), PEOPLE, {}, "which output is 'I-PER'"),
        (NER, (*PEOPLE, "[PAD]"), PEOPLE, {}, "['[PAD]'] are not tags"),
        (NER, PEOPLE, ("B-name", "O"), {"B-PER": "B-name"}, "every tag of 'PER'"),
        (NER, PEOPLE, ("B-name", "O"), {"I-PER": "I-name"}, "every tag of 'PER'"),
    ],
)
def test_other_refusals_name_the_cause(task, outputs, seen, mapping, complaint):
    assert complaint in refusal(task, outputs, seen, mapping)


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("recase", [str, str.upper, str.lower, str.swapcase])
def test_the_order_and_case_of_labels_never_change_a_score(score, order, recase):
    outputs = np.array(["no", "Yes", "maybe"])[list(order)].tolist()
    gold = [recase(label) for label in ("Yes", "Yes", "no", "no", "no")]
    logits = np.eye(3)[[1, 0, 1, 0, 0]][:, order]
    codec = Codec(None, 8, HEADS["classification"].match_labels(outputs, sorted(set(gold)), {}))
    found = HEADS["classification"].decode(None, ([({}, row)] for row in logits), codec)
    assert score(CLASSIFICATION, gold, found["prediction"]) == pytest.approx(
        {"f1": 7 / 12, "accuracy": 3 / 5, "f1_binary": 1 / 2}
    )


@pytest.mark.parametrize(
    ("outputs", "mapping", "names"),
    [
        (("i-per", "o", "b_Per"), {}, ("I-PER", "O", "B-PER")),
        (("O", "I-PER"), {}, ("O", "I-PER")),
        (("O", "per"), {}, ("O", "I-PER")),
        (("O", "S-PER", "B-PER", "E-PER"), {}, ("O", "B-PER", "B-PER", "I-PER")),
        (("O", "U-PER", "L-PER", "B-LOC"), {}, ("O", "B-PER", "I-PER", "B-LOC")),
        ((*PEOPLE, "B-LOC", "I-LOC"), {"B-LOC": "O", "I-LOC": "O"}, (*PEOPLE, "O", "O")),
        (UNNAMED, {"0": "O", "1": "b-per", "2": "i-per"}, ("O", "B-PER", "I-PER")),
    ],
)
def test_tags_match_in_any_scheme_order_or_case(outputs, mapping, names):
    assert HEADS["ner"].match_labels(outputs, PEOPLE, mapping) == names


def test_a_tag_that_the_data_lacks_is_still_spelt_like_its_type():
    assert HEADS["ner"].match_labels(PEOPLE, ("B-per", "O"), {}) == ("B-per", "I-per", "O")


@pytest.mark.parametrize(
    ("outputs", "seen", "names"),
    [
        (UNNAMED, PEOPLE, ("O", "B-PER", "I-PER")),
        (
            ("O", "B-PER", "I-PER", "B-LOC", "I-LOC"),
            ("B-location", "B-person", "I-person", "O"),
            ("O", "B-person", "I-person", "B-location", "I-location"),
        ),
    ],
)
def test_unknown_tags_are_refused_with_a_mapping_that_settles_it(outputs, seen, names):
    assert HEADS["ner"].match_labels(outputs, seen, offered(refusal(NER, outputs, seen))) == names


@pytest.mark.parametrize(
    ("outputs", "seen", "mapping", "names"),
    [
        (["Pay", "Other"], ["other", "pay"], {}, ("pay", "other")),
        (["pay", "rest"], ["other", "pay"], {"rest": "other"}, ("pay", "other")),
        (["pay", "card"], ["card", "other", "pay"], {}, ("pay", "card")),
        (["LABEL_0", "LABEL_1"], ["0", "1", "other"], {}, ("0", "1")),
        (["pay"], ["other", "pay"], {}, ("other", "pay")),
        (["pay"], ["card", "other", "pay"], {}, ("card", "pay")),
    ],
)
def test_a_model_needs_no_output_for_the_fallback(outputs, seen, mapping, names):
    wanted = labels_to_match(outputs, seen, mapping, "other")
    assert HEADS["classification"].match_labels(outputs, wanted, mapping) == names
