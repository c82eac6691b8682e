"""Each folder in tests/cases/jobs opens with its expected result."""

import re

import pytest

from raybench._data import ingest
from raybench._errors import InputError
from raybench._job import Job, comparisons
from tests.data.conftest import Loaded


@pytest.fixture
def read(cases, tmp_path):
    """Reads a case's data set as its job declares it."""

    def read(name):
        (benchmark,) = comparisons(Job.from_yaml(cases / "jobs" / name / "job.yaml"))
        return Loaded(ingest(benchmark.source, tmp_path), tmp_path)

    return read


def every_example(loaded):
    sides = ("train", "test") if loaded.dataset.train else ("test",)
    return sorted(example for side in sides for example in loaded.examples(side))


ADA_LEFT = [(["Ada", "left"], ["B-PER", "O"])]
INTENTS = list(enumerate(["refund", "delivery"] * 5))
EXAMPLES = {
    "bare-bio-tags": [(["Mild", "heart", "failure"], ["O", "B-ENTITY", "I-ENTITY"])] * 6,
    "conll-blank-token": [(["Hello", " ", "Ada"], ["O", "O", "B-PER"])] * 6,
    "conll-named-tsv": ADA_LEFT * 3 + [(["Oslo", "woke"], ["B-LOC", "O"])] * 3,
    "conll-tab-comment": [
        (["The", "Oslo", "Opera", "hired", "Ada"], ["O", "B-ORG", "I-ORG", "O", "B-PER"])
    ]
    * 6,
    "io-tags": [(["Ada", "Byron", "left"], ["B-PERSON", "I-PERSON", "O"])] * 6,
    "label-then-text": [(f"message number {n}", label) for n, label in INTENTS],
    "nested-json": [(f"message {n}", label) for n, label in INTENTS],
    "one-item-label-list": [(f"message {n}", label) for n, label in INTENTS],
    "python-list-cells": ADA_LEFT * 6,
    "span-export": ADA_LEFT * 6,
    "summary-lists-in-csv": [("Rain fell. Roads closed.", ["Rain shut roads.", "A wet day."])],
    "token-per-row-csv": ADA_LEFT * 6,
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_case_gives_its_examples(name, read):
    assert every_example(read(name)) == EXAMPLES[name]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("multi-label-cells", "several labels each, 3 labels in all.*`task: multilabel`"),
        ("some-labels-minus-one", "the label '-1', on 2 of 20 examples"),
    ],
)
def test_a_case_gets_its_note(name, note, read):
    assert re.search(note, read(name).notes)


def test_the_hint_names_the_first_column_of_entities(read):
    hint = r"\{tokens: 1, tags: 2\}.*column 2 has \['ORG', 'PER'\]; column 3 has \['LOC'\]"
    with pytest.raises(InputError, match=hint):
        read("conll-wrong-hint")
