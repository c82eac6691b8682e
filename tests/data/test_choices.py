"""Multiple-choice questions, and the gold answers of generation."""

import json

import pyarrow.parquet as pq
import pytest

from raybench import InputError, Job
from raybench._data import ingest
from raybench._job import dataset_entries
from tests.studies import run_here


@pytest.fixture
def read(tmp_path):
    def read(content, **dataset):
        is_csv = isinstance(content, str)
        path = tmp_path / ("test.csv" if is_csv else "test.jsonl")
        path.write_text(content if is_csv else "\n".join(map(json.dumps, content)))
        dataset = {"name": "quiz", "task": "multiple_choice", "test": str(path)} | dataset
        [entry] = dataset_entries(Job(benchmarks=[{"dataset": dataset, "models": ["m"]}]))
        ingest(entry.source, tmp_path / "parts")
        return pq.read_table(tmp_path / "parts" / "test").drop_columns("row").to_pylist()

    return read


def rows(first, second):
    return [
        {"question": "2+2?", "choices": ["1", "4", "22"], "label": first},
        {"question": "3-2?", "choices": ["1", "5"], "label": second},
    ]


@pytest.mark.parametrize("labels", [(1, 0), ("1", "0"), (1.0, 0.0), ("B", "a"), ("4", "1"), (4, 1)])
def test_a_label_is_an_index_a_letter_or_a_text(read, labels):
    assert read(rows(*labels)) == rows(1, 0)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("question,a,b,c,label\n2+2?,1,4,22,B\n3-2?,1,5,,A\n", {"choices": ["a", "b", "c"]}),
        ("2+2?,1,4,22,B\n3-2?,1,5,,A\n", {"question": 0, "choices": [1, 2, 3], "label": 4}),
        ("question,choices,label\n2+2?,\"['1', '4', '22']\",1\n3-2?,\"[1, 5]\",0\n", {}),
    ],
)
def test_choices_lie_in_several_columns_or_in_one_cell(read, content, columns):
    assert read(content, columns=columns) == rows(1, 0)


def test_arc_names_its_choices_by_letter_or_from_one(read):
    arc = [
        {
            "question": one["question"],
            "choices": {"text": one["choices"], "label": names},
            "answerKey": key,
        }
        for one, names, key in zip(rows(1, 0), (["A", "B", "C"], ["1", "2"]), "B1", strict=True)
    ]
    assert read(arc, name="arc-easy") == rows(1, 0)


def test_piqa_has_two_columns(read):
    [example] = read([{"goal": "Dry it", "sol1": "towel", "sol2": "hose", "label": 0}], name="piqa")
    assert example == {"question": "Dry it", "choices": ["towel", "hose"], "label": 0}


@pytest.mark.parametrize(
    ("content", "dataset", "message"),
    [
        (rows(2, 2), {}, "line 2: the label '2' names none of .* an index from 0"),
        (rows("B", 0), {}, "Write every label in one way"),
        ([{"question": "?", "choices": "yes, no", "label": 0}], {}, "Give 2 to 26 choices"),
        (rows(1, 0), {"extract": "x"}, "`extract` is for `task: generation`"),
        (
            [{"text": "?", "answer": "four"}],
            {"task": "generation", "extract": r"\d"},
            "finds nothing",
        ),
        ([{"text": "?", "answer": "4"}], {"task": "generation", "extract": "("}, "not a regular"),
    ],
)
def test_what_cannot_be_read_is_refused(read, content, dataset, message):
    with pytest.raises(InputError, match=message):
        read(content, **dataset)


def test_gsm8ks_result_is_the_number_after_its_marker(real_data, tmp_path):
    lines = (real_data / "gsm8k" / "test.jsonl").read_text().splitlines()
    results = {
        record["question"]: record["answer"].split("#### ")[1] for record in map(json.loads, lines)
    }
    (tmp_path / "oracle.py").write_text(f"def solve(texts): return map({results!r}.get, texts)")
    dataset = {"name": "gsm8k", "test": str(real_data / "gsm8k" / "test.jsonl")}
    benchmark = {"dataset": dataset, "models": {"python": f"{tmp_path}/oracle.py:solve"}}
    [result] = run_here(Job(noise={"levels": 0}, benchmarks=benchmark), tmp_path / "store").all
    assert result.value == 1


@pytest.mark.parametrize(
    "choices",
    [
        [{"text": "one"}, {"text": "two", "label": "B"}],
        {"text": ["one", "two"], "label": ["A", "C", "B"]},
        {"text": ["one", "two"], "label": 1},
    ],
)
def test_choices_whose_names_are_out_of_step_are_refused(read, choices):
    with pytest.raises(InputError, match=r"line 1: .* for 2 choices"):
        read([{"question": "1+1?", "choices": choices, "label": "B"}])
