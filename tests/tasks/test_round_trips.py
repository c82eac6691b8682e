"""Gold labels, taken through noise and a tokenizer and decoded as predictions, still score."""

import numpy as np
import pytest

from raybench._defenses.changes import as_edited
from raybench._noise import load_noise
from raybench._noise.kinds import KINDS
from raybench._systems.encoder.heads import HEADS
from raybench._tasks import TASKS
from tests.defenses.test_corrector import corrector

pytestmark = pytest.mark.long

NER, QA = TASKS["ner"], TASKS["qa"]
LEAST_F1 = {NER: 1.0, QA: 0.98}
BUNDLED = {NER: "entities-train.conll", QA: "questions-train.json"}
REAL = {NER: "conll2003/eng.testb", QA: "squad2/dev-subset.json"}
# Short enough that many examples need several windows.
BUNDLED_LENGTH, REAL_LENGTH = {NER: 12, QA: 96}, {NER: 32, QA: 384}
SAMPLE = {NER: 200, QA: 100}


@pytest.fixture(params=[NER, QA], ids=lambda task: task.name)
def task(request):
    return request.param


@pytest.fixture(params=["bundled", "real"])
def data(request, task, read, bundled):
    """Examples, their labels, and a `max_length` for them."""
    if request.param == "bundled":
        return *read(task, bundled / BUNDLED[task]), BUNDLED_LENGTH[task]
    path = request.getfixturevalue("real_data") / REAL[task]
    return *read(task, path, SAMPLE[task]), REAL_LENGTH[task]


@pytest.fixture
def round_trip(task, data, codec_for, echo):
    def f1(examples, family):
        _, seen, max_length = data
        codec = codec_for(task, family, max_length, labels=HEADS[task.name].new_labels(seen))
        return task.score(task.tally(echo(task, examples, codec)))["f1"]

    return f1


def edit(task, examples, change):
    """Change every input, and check that the examples then hold exactly the changed text."""
    for role in task.columns.inputs:
        edited = change(task.texts(examples, role.name), role.name)
        examples = task.rewrite(examples, role.name, edited)
        assert task.texts(examples, role.name) == edited.texts
    return examples


def with_noise(task, examples, kind, level):
    noise, rows = load_noise(kind), np.arange(len(examples))
    return edit(
        task,
        examples,
        lambda texts, field: noise.apply(texts, level, seed=0, split="", field=field, rows=rows),
    )


def test_labels_survive_clean_text(task, data, family, round_trip):
    examples = with_noise(task, data[0], "keyboard", 0)
    assert examples == data[0]
    assert round_trip(examples, family) >= LEAST_F1[task]


@pytest.mark.parametrize("kind", KINDS)
def test_labels_survive_every_kind_of_noise(task, data, family, round_trip, kind):
    examples = with_noise(task, data[0], kind, 25)
    assert examples != data[0]
    assert round_trip(examples, family) >= LEAST_F1[task]


@pytest.mark.parametrize("level", [0, 25])
def test_labels_survive_spellcheck(task, data, family, round_trip, level):
    noisy = with_noise(task, data[0], "typing", level)
    corrected = edit(
        task, noisy, lambda texts, _: as_edited(texts, list(map(corrector(), texts.to_pylist())))
    )
    assert corrected != noisy or level == 0
    assert round_trip(corrected, family) >= LEAST_F1[task]


@pytest.mark.parametrize("task", [QA], ids=["qa"])
@pytest.mark.parametrize("kind", KINDS)
def test_answers_stay_on_the_same_words(task, data, kind):
    """A round trip cannot show this, since it would score a misplaced answer against itself."""

    def places(examples):
        return [
            (row["context"].count(" ", 0, start), text.count(" "))
            for row in examples.to_pylist()
            for text, start in zip(*row["answers"].values(), strict=True)
        ]

    noisy = with_noise(task, data[0], kind, 25)
    assert noisy["answers"] != data[0]["answers"]
    assert places(noisy) == places(data[0])
