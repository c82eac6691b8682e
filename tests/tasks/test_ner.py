from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqscore.scoring import score_label_sequences

from raybench._errors import InputError
from raybench._noise import load_noise
from raybench._systems.encoder.heads import HEADS
from raybench._tasks import TASKS
from raybench._training.features import IGNORED

NER = TASKS["ner"]
TAGS = ("O", "B-PER", "I-PER", "B-creative-work", "I-creative-work")


def sentences(*pairs):
    return pa.Table.from_pylist([{"tokens": words, "tags": tags} for words, tags in pairs])


def test_a_worked_example(score):
    gold = [["B-PER", "I-PER", "O", "B-LOC"], ["B-ORG", "O", "O"]]
    # Half a name, a right place begun with I-, a wrong type, and an invented entity.
    predicted = [["B-PER", "O", "O", "I-LOC"], ["B-LOC", "O", "B-PER"]]
    assert score(NER, gold, predicted) == pytest.approx(
        {"f1": 2 / 7, "precision": 1 / 4, "recall": 1 / 3, "token_f1": 1 / 2}
    )


def test_neighbours_of_one_type_are_two_entities(score):
    scores = score(NER, [["B-PER", "B-PER"]], [["B-PER", "I-PER"]])
    assert (scores["f1"], scores["token_f1"]) == (0, 1)


def test_scores_without_entities_are_undefined(score):
    assert score(NER, [["O"]], [["O"]]) == dict.fromkeys(NER.metrics)
    nothing_found = score(NER, [["B-PER"]], [["O"]])
    assert nothing_found == {"f1": 0, "precision": None, "recall": 0, "token_f1": 0}


@given(st.lists(st.lists(st.tuples(*[st.sampled_from(TAGS)] * 2), min_size=1), min_size=1))
def test_scores_equal_seqscore_with_conlleval_repair(score, pairs):
    gold, predicted = ([[pair[side] for pair in row] for row in pairs] for side in (0, 1))
    oracle, _ = score_label_sequences(predicted, gold, "BIO", repair="conlleval")
    scores = score(NER, gold, predicted)
    for name in ("f1", "precision", "recall"):
        assert (scores[name] or 0) == pytest.approx(getattr(oracle, name))


def test_an_iob1_file_has_its_three_entities(read, codec_for, echo):
    examples, seen = read(NER, Path(__file__).parents[1] / "cases/iob1.conll")
    tallies = NER.tally(echo(NER, examples, codec_for(NER, labels=HEADS["ner"].new_labels(seen))))
    assert sum(tallies["right"].to_pylist()) == sum(tallies["gold"].to_pylist()) == 3


def test_conll_has_its_published_number_of_entities(read, real_data):
    tags = read(NER, real_data / "conll2003/eng.testb")[0]["tags"]
    tallies = NER.tally(pa.table({"gold": tags, "prediction": tags}))
    assert sum(tallies["gold"].to_pylist()) == 5648


def test_roberta_cuts_words_as_in_running_text(codec_for):
    codec = codec_for(NER, "bpe", labels=TAGS)
    [encoded] = HEADS["ner"].encode([{"tokens": ["EU", "rejects"], "tags": ["B-PER", "O"]}], codec)
    pieces = codec.tokenizer.convert_ids_to_tokens(encoded.features[0]["input_ids"])
    assert pieces == ["<s>", "ĠEU", "Ġrejects", "</s>"]


def test_a_word_is_tagged_on_its_first_piece(codec_for):
    codec = codec_for(NER, labels=TAGS)
    [encoded] = HEADS["ner"].encode([{"tokens": ["qzx", "left"], "tags": ["B-PER", "O"]}], codec)
    [feature] = encoded.features
    pieces = codec.tokenizer.convert_ids_to_tokens(feature["input_ids"])
    assert pieces == ["[CLS]", "q", "##z", "##x", "left", "[SEP]"]
    assert feature["target"] == [IGNORED, 1, IGNORED, IGNORED, 0, IGNORED]


@pytest.mark.parametrize("max_length", [4, 9, 64])
def test_every_word_of_a_very_long_sentence_is_scored(codec_for, echo, family, max_length):
    random = np.random.default_rng(0)
    # The last word is longer than a window.
    words = random.choice(["a", "Oslo", "qzxvk", "1,000.5", "-" * 3, "q.z" * 40], 1000).tolist()
    tags = random.choice(TAGS, 1000).tolist()
    codec = codec_for(NER, family, max_length, labels=TAGS)
    assert echo(NER, sentences((words, tags)), codec)["prediction"].to_pylist() == [tags]
    [encoded] = HEADS["ner"].encode([{"tokens": words, "tags": tags}], codec)
    assert max(len(feature["input_ids"]) for feature in encoded.features) == max_length
    assert not encoded.truncated


@pytest.mark.parametrize("odd", ["\u200b", "\xad", "\ufe0f", "\ufffd", "", " ", "[SEP]", "</s>"])
def test_a_word_that_a_tokenizer_drops_or_reserves_breaks_no_entity(codec_for, echo, family, odd):
    words, tags = [odd, "Ada", odd, "Byron", odd], ["O", "B-PER", "I-PER", "I-PER", "O"]
    examples = sentences((words, tags), ([odd], ["O"]))
    predictions = echo(NER, examples, codec_for(NER, family, labels=TAGS))
    assert predictions["prediction"].to_pylist() == examples["tags"].to_pylist()


def test_an_empty_sentence_has_an_input_and_an_empty_prediction(codec_for, echo, family):
    examples = sentences(([], []), (["Ada"], ["B-PER"]))
    codec = codec_for(NER, family, labels=TAGS)
    assert [
        len(encoded.features) for encoded in HEADS["ner"].encode(examples.to_pylist(), codec)
    ] == [1, 1]
    predictions = echo(NER, examples, codec)
    assert predictions["prediction"].to_pylist() == [[], ["B-PER"]]
    assert NER.score(NER.tally(predictions))["f1"] == 1


def test_typos_stay_in_their_own_words():
    words = [["skipped"], ["aaaa", "1", "New York", "😀", "", "pppp"], [], ["zzzz", "2"]]
    examples = pa.table({"tokens": words}).slice(1)
    edited = load_noise("delete").apply(
        NER.texts(examples, "tokens"), 25, seed=0, split="", field="", rows=np.arange(3)
    )
    noisy = NER.rewrite(examples, "tokens", edited)["tokens"].to_pylist()
    assert noisy != words[1:]
    assert [" ".join(sentence) for sentence in noisy] == edited.texts.to_pylist()
    for old, new in zip(words[1:], noisy, strict=True):
        assert all(set(after) <= set(before) for before, after in zip(old, new, strict=True))


def test_a_new_head_has_both_tags_of_every_type():
    assert HEADS["ner"].new_labels(["B-per", "B-LOC", "O"]) == (
        "O",
        "B-LOC",
        "I-LOC",
        "B-per",
        "I-per",
    )
    with pytest.raises(InputError, match="no entity"):
        HEADS["ner"].new_labels(["O"])
