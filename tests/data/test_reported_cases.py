"""Each folder in tests/cases/jobs opens with its expected result."""

import re

import pytest

from raybench._data import ingest
from raybench._errors import InputError
from raybench._job import Job, dataset_entries
from tests.data.conftest import Loaded
from tests.studies import run_here, succeed


@pytest.fixture
def read(cases, tmp_path):
    """Reads a case's data set as its job declares it."""

    def read(name):
        (benchmark,) = dataset_entries(Job.from_yaml(cases / "jobs" / name / "job.yaml"))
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


SKY = "What colour is a clear sky?", ["pink", "blue", "grey"], 1


@pytest.mark.parametrize("name", ["nested-question", "scored-choices"])
def test_nested_and_scored_choices(read, name):
    first, second = read(name).examples()
    assert (first, second[2]) == (SKY, 0)


def test_a_passage_stands_before_its_question(read):
    assert (
        read("passage-and-question").column("question")[1]
        == "Ada stayed on after Ben had gone.\nWho left first?"
    )


def test_text_in_pieces(read):
    assert read("text-in-pieces").column("tags") == [
        [*"OOOO", "B-city"],
        ["O", "B-day", "I-day", "O", "O"],
    ]


def test_tagged_topics(read):
    with pytest.raises(InputError, match="tagged topics or documents, which are not read"):
        read("tagged-topics")


@pytest.mark.parametrize(
    ("name", "queries"), [("faq-table", [3]), ("qrels-forms", [2, 2]), ("bm25-other-scripts", [5])]
)
def test_each_query_finds_its_document(cases, tmp_path, name, queries):
    results = run_here(cases / "jobs" / name / "job.yaml", tmp_path).all
    assert [(result.value, result.prediction.record["n"]) for result in results] == [
        (1, n) for n in queries
    ]


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("estimate-other-extension", 1.4),
        ("estimate-trailing-space", 1.4),
        ("inline-corrections", 4.9),
    ],
)
def test_estimate(cases, name, level):
    words = (cases / "jobs" / name / "command.txt").read_text().splitlines()[-1].split()
    assert succeed(*words[1:], cwd=cases / "jobs" / name).stdout.startswith(f"Level {level} ")
