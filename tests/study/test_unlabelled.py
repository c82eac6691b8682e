"""Audits of text that has no labels."""

import random

import pytest

import raybench
from raybench import InputError
from tests.tiny_models import save_tiny_decoder, save_tiny_model
from tests.typists import SENTENCES

TEXTS = SENTENCES[:120]


def by_word(texts):
    return [
        {"you": 0.8, "other": 0.2} if "you" in text else {"you": 0.3, "other": 0.7}
        for text in texts
    ]


def figures(audit, metric="agreement"):
    return {row["test_level"]: row["value"] for row in audit.rows if row["metric"] == metric}


def test_agreement_equals_a_plain_count_and_probabilities_predict_no_drop():
    found = raybench.audit(by_word, TEXTS, levels=[0, 20])
    changed = found.examples(20)
    assert all(
        ("you" in example["clean_text"]) != ("you" in example["text"]) for example in changed
    )
    assert figures(found) == pytest.approx({0: 1, 20: 1 - len(changed) / 120})
    assert changed
    assert f"change {1000 * len(changed) / 120:.0f} answers of by_word in 1,000" in repr(found)
    assert set(found.to_pandas()["metric"]) == {"agreement"}


def test_a_system_that_varies_shows_its_floor():
    chance = random.Random(0)
    found = raybench.audit(lambda texts: chance.choices("ab", k=len(texts)), TEXTS, levels=[0, 2])
    assert "vary by chance" in repr(found)
    assert "vary by chance" not in repr(raybench.audit(by_word, TEXTS, levels=[0, 2]))


def test_one_answer_for_everything_is_no_success():
    assert "Do not ship" in repr(
        raybench.audit(lambda texts: ["a"] * len(texts), TEXTS, levels=[0, 2])
    )


FIRST_WORDS = {
    "multilabel": lambda texts: [text.split()[:2] for text in texts],
    "regression": lambda texts: [float(text.count("e")) for text in texts],
    "ner": lambda rows: [["B-X" if word == "the" else "O" for word in row] for row in rows],
    "summarization": lambda texts: [text[:20] for text in texts],
    "generation": lambda texts: [text.split()[0] if "e" in text[:9] else "" for text in texts],
    "retrieval": lambda texts: [[word for word in text.split() if len(word) > 6] for text in texts],
}


@pytest.mark.parametrize("task", FIRST_WORDS)
def test_it_works_for_every_task(task):
    found = raybench.audit(FIRST_WORDS[task], TEXTS, task=task, levels=[0, 15])
    assert figures(found)[0] == 1 > figures(found)[15] > 0.1
    assert found.examples(15)
    assert "agreement" in found._repr_html_()


def test_an_answer_that_copies_a_typo_faithfully_agrees():
    rows = [{"question": "which?", "context": f"{text} Wonderful"} for text in TEXTS]

    def last(questions, contexts):
        return [context.split()[-1] for context in contexts]

    assert figures(raybench.audit(last, rows, task="qa", kind="keyboard", levels=[0, 20])) == {
        0: 1,
        20: 1,
    }


def test_questions_with_choices():
    rows = [{"question": text, "choices": ["a", "b"]} for text in TEXTS]

    def choose(questions, choices):
        return [int("you" in question) for question in questions]

    assert 0.5 < figures(raybench.audit(choose, rows, task="multiple_choice", levels=[20]))[20] < 1


def test_a_transformer_and_a_language_model(tmp_path):
    encoder = save_tiny_model(tmp_path / "bert", head="class", labels=["a", "b"])
    assert figures(raybench.audit(encoder, TEXTS, levels=[0, 5]))[0] == 1
    with pytest.raises(InputError, match="no labels to offer"):
        raybench.audit(save_tiny_decoder(tmp_path / "llama"), TEXTS, levels=[0, 5])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffthank you, really\r\n\r\nwhere is it\r\n"),
        ("a.csv", 'Text\n"thank you, really"\nwhere is it\n'),
        ("a.jsonl", '{"text": "thank you, really"}\n{"text": "where is it"}\n'),
    ],
)
def test_a_file_of_only_text_needs_no_flag(tmp_path, name, content):
    (tmp_path / name).write_text(content, newline="")
    asked = []
    raybench.audit(lambda texts: asked.extend(texts) or by_word(texts), tmp_path / name, levels=[0])
    assert set(asked) == {"thank you, really", "where is it"}


def test_a_column_that_may_hold_the_labels_is_never_passed_over():
    rows = [{"text": text, "intent": "a"} for text in TEXTS]
    with pytest.raises(InputError, match="no column 'label'"):
        raybench.audit(by_word, rows)
    assert figures(raybench.audit(by_word, rows, unlabelled=True, levels=[0])) == {0: 1}


def test_the_messages_that_a_defence_mends_come_commonest_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.py").write_text(
        "def mend(texts): return [t.replace('yuo', 'you') for t in texts]"
    )
    texts = ["see yuo", *["thank yuo"] * 3, "thank you", "bye"]
    found = raybench.audit(by_word, texts, levels=[0, 5], defenses=["clean.py:mend"])
    assert [
        (correction["text"], correction["new_answer"], correction["count"])
        for correction in found.corrections
    ] == [
        ("thank yuo", "you", 3),
        ("see yuo", "you", 1),
    ]


def test_the_worst_typos_for_one_text(capsys):
    def judge(texts):
        return ["pos" if "good" in text else "neg" for text in texts]

    text = "the parcel was really good and came on the promised day"
    for data in [text], [{"text": text, "label": "pos"}]:
        [worst] = raybench.audit(judge, data, levels=[0, 5], search="worst").examples(5)
        assert "good" not in worst["text"]
    assert "unreadable" not in capsys.readouterr().err
