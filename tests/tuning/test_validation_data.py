"""What a search chooses on."""

import csv
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from raybench import InputError
from raybench._data.ingestion.holdout import with_validation
from raybench._data.ingestion.ingest import ingest
from raybench._job.datasets import DatasetSpec
from tests.studies import DATA


def read(folder, **keys):
    """The data set, and the rows of each split."""
    spec = DatasetSpec(**{"name": "own", "task": "classification"} | keys)
    source = spec.source(Path(), with_train=True, with_validation=True)
    dataset = with_validation(source, ingest(source, folder / "read"), folder / "read")
    splits = {name: pq.read_table(folder / "read" / name).to_pylist() for name in dataset.splits}
    held = column(splits["validation"], "row")
    return dataset, splits | {"rest": [row for row in splits["train"] if row["row"] not in held]}


def save(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return str(path)


def examples(numbers):
    return [(f"message {number}", "ab"[number % 2]) for number in numbers]


def column(rows, name):
    return {row[name] for row in rows}


@pytest.fixture
def files(tmp_path):
    return {
        "train": save(tmp_path / "train.csv", examples(range(100))),
        "test": save(tmp_path / "test.csv", examples(range(100, 120))),
    }


@pytest.mark.parametrize(("rows", "held"), [(100, 10), (25_000, 2000)])
def test_a_tenth_is_held_out_up_to_a_limit(tmp_path, files, rows, held):
    save(tmp_path / "train.csv", examples(range(rows)))
    _, splits = read(tmp_path, **files)
    assert len(column(splits["validation"], "row")) == held


def test_copies_of_a_text_stay_on_one_side(tmp_path, files):
    originals = examples(range(100))
    save(tmp_path / "train.csv", originals + [(f" {a.upper()}", b) for a, b in originals])
    _, splits = read(tmp_path, **files)
    held = column(splits["validation"], "row")
    assert len(held) == 20
    assert held == {(row + 100) % 200 for row in held}


def test_questions_on_one_context_stay_on_one_side(tmp_path):
    files = {side: str(DATA / f"questions-{side}.json") for side in ("train", "test")}
    _, splits = read(tmp_path, task="qa", **files)
    held, rest = (column(splits[side], "context") for side in ("validation", "rest"))
    assert len(splits["validation"]) > len(held)
    assert not held & rest


def test_every_label_is_still_trained_on(tmp_path, files):
    rare = [(f"rare {number}", f"only {number}") for number in range(60)]
    save(tmp_path / "train.csv", examples(range(40)) + rare)
    _, splits = read(tmp_path, **files)
    assert (len(column(splits["rest"], "label")), len(splits["validation"])) == (62, 10)


def test_a_file_is_read_in_the_spelling_of_train(tmp_path, files):
    rows = [(text, label.upper()) for text, label in examples(range(98, 100))] + [("new", "b")]
    dataset, splits = read(tmp_path, **files, validation=save(tmp_path / "dev.csv", rows))
    assert [row["label"] for row in splits["validation"]] == [*"abb"]
    assert "2 of 3 validation examples also appear in the training data" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nmessage 100,a\nmessage 101,b\n", "would be chosen on the test data"),
        ("text\nhello\n", "labels included"),
        ("text,label\nhello,0\n", "none of its labels is in the training data"),
    ],
)
def test_a_file_that_cannot_choose_fairly_is_refused(tmp_path, files, content, message):
    (file := tmp_path / "dev.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path, **files, validation=str(file))


def test_too_few_examples_are_refused(tmp_path, files):
    save(tmp_path / "train.csv", examples(range(4)))
    with pytest.raises(InputError, match="too few distinct examples"):
        read(tmp_path, **files)
