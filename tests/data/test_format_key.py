"""What chooses a file's reader, and how `format` overrules each guess."""

import json
import re

import openpyxl
import pytest

from raybench._data import Format
from raybench._errors import InputError
from raybench._job.datasets import DatasetSpec
from raybench._tasks.roles import MULTILABEL, NER, REGRESSION

BY_POSITION = {"text": 0, "label": 1}
RECORDS = [{"text": "one", "label": "a"}, {"text": "two", "label": "b"}]
EXAMPLES = [("one", "a"), ("two", "b")]


@pytest.mark.parametrize(
    ("name", "content", "given", "columns", "texts"),
    [
        ("a.tsv", 'text\tlabel\n"Go\ta\nnow"\tb\n', {"quoted": False}, {}, ['"Go', 'now"']),
        ("a.tsv", 'text\tlabel\n"Go\ta\nnow"\tb\n', {"quoted": True}, {}, ["Go\ta\nnow"]),
        ("a.csv", 'text,label\n"Go,a\n', {"quoted": False}, {}, ['"Go']),
        ("a.csv", "text:label\nwell, no:a\n", {"separator": ":"}, {}, ["well, no"]),
        ("a.txt", "one;two,a\n", {"name": "csv"}, BY_POSITION, ["one;two"]),
        ("a.csv", "Tickets\none,a\n", {"skip": 1}, BY_POSITION, ["one"]),
        ("a.csv", "text,a\n", {"skip": 0}, BY_POSITION, ["text"]),
        ("a.csv", "text,label\n" * 60 + "one,a\n", {"skip": 59}, {}, ["one"]),
        ("a.txt", RECORDS, {"name": "jsonl"}, {}, ["one", "two"]),
        ("a.jsonl", json.dumps(RECORDS, indent=1), {"name": "json"}, {}, ["one", "two"]),
        ("a.label", "NUM:date When, and how?\n", {"name": "fasttext"}, {}, ["When, and how?"]),
    ],
)
def test_format_overrules_the_guess(name, content, given, columns, texts, write, load):
    loaded = load(write(name, content), format=Format(**given), columns=columns)
    assert (loaded.column("text"), loaded.notes) == (texts, "")


def test_a_workbook_may_have_another_name_and_a_title(tmp_path, load):
    book = openpyxl.Workbook()
    for row in [("Tickets",), *EXAMPLES]:
        book.active.append(row)
    book.save(path := tmp_path / "a.dat")
    assert load(path, format=Format("xlsx", skip=1), columns=BY_POSITION).examples() == EXAMPLES


def test_rows_that_split_in_two_ways_get_a_note(write, load):
    loaded = load(write("a.csv", "one;two,a\n"), columns=BY_POSITION)
    assert loaded.examples() == [("one", "two,a")]
    assert "give a `separator` in `format`" in loaded.notes


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.txt", "NUM:date When?\n", {"columns": BY_POSITION}, "`format`.*`fasttext`"),
        (
            "a.txt",
            "one\n",
            {"format": Format("text"), "columns": {"label": "a"}},
            "only one column",
        ),
        ("a.txt", "Ada O\n", {"format": Format("conll")}, "only tokens and tags"),
        ("a.txt", "a b\n", {"format": Format("fasttext"), "shape": NER}, "only a text and its"),
        ("a.jsonl", RECORDS, {"format": Format(quoted=False)}, "`quoted` in `format` means"),
        ("a.json", "{}", {"format": Format(records="rows")}, "there is no key 'rows'"),
        (
            "a.json",
            '{"rows": [{"text": "a", "intent": "b"}]}',
            {},
            "record 1: there is no column 'label'",
        ),
        ("a.txt", "__label__a __label__b one\n", {}, "`task: multilabel`"),
        ("a.txt", "__label__a one __label__b two\n", {}, "line 1: a label is inside the text"),
        ("a.txt", "__label__a one\ntwo\n", {}, "line 2: 'label' is missing"),
    ],
)
def test_a_format_that_does_not_fit_is_refused(name, content, settings, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write(name, content), **settings)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.train", "__label__a one\r\n\r\n__label__b\ttwo \r\n"),
        ("a.csv", "one __label__a\ntwo __label__b"),
        ("a.json", json.dumps({"version": 1, "set": {"people": [{"id": 1}], "rows": RECORDS}})),
        ("a.json", json.dumps(dict(enumerate(RECORDS)))),
    ],
)
def test_marked_lines_and_nested_records_need_no_format(name, content, write, load):
    assert load(write(name, content)).examples() == EXAMPLES


def test_fasttext_serves_several_labels_and_numbers(write, load):
    path = write("a.txt", "__label__b __label__a one\ntwo\n")
    assert load(path, MULTILABEL).examples() == [("one", ["a", "b"]), ("two", [])]
    assert load(write("b.txt", "__label__4.5 one\n"), REGRESSION).examples() == [("one", 4.5)]


def test_a_table_whose_labels_have_fasttexts_mark_stays_a_table(write, load):
    loaded = load(write("a.tsv", "one\t__label__a\n"), columns=BY_POSITION)
    assert loaded.examples() == [("one", "__label__a")]


def test_two_lists_of_records_need_a_choice(write, load):
    path = write("a.json", json.dumps({"set": {"train": RECORDS[:1], "test": RECORDS[1:]}}))
    with pytest.raises(InputError, match=r"'set.test'.*`format: \{records: set.train\}`"):
        load(path)
    assert load(path, format=Format(records="set.test")).examples() == EXAMPLES[1:]


def test_prodigys_rejected_records_are_left_out_unless_the_answer_is_the_label(write, load):
    answers = zip(RECORDS, ["accept", "reject"], strict=True)
    path = write("a.jsonl", [record | {"answer": a, "_task_hash": 1} for record, a in answers])
    assert load(path).examples() == EXAMPLES[:1]
    assert load(path, columns={"label": "answer"}).column("label") == ["accept", "reject"]


@pytest.mark.parametrize(
    ("last", "rows", "note"),
    [
        ("Total,,4.5", 3, "line 5 is a row of totals"),
        (",Grand total:,3", 3, "line 5 is a row of totals"),
        ("TOTAL,,\n,,", 3, "line 5 is a row of totals"),
        (",total,1", 4, "line 5 was read as an example"),
        ("Total,four,1", 4, "^$"),
    ],
)
def test_a_row_of_totals_is_not_an_example(last, rows, note, write, load):
    path = write("a.csv", f"source,text,label\nx,one,1\nx,two,1.5\nx,three,2\n{last}\n")
    loaded = load(path, REGRESSION)
    assert loaded.dataset.test.rows == rows
    assert re.search(note, loaded.notes)


@pytest.mark.parametrize(
    ("given", "expected"),
    [("conll", Format("conll")), ({"separator": r"\t", "skip": 2}, Format(None, "\t", skip=2))],
)
def test_a_job_gives_a_name_or_a_mapping(given, expected, tmp_path):
    spec = DatasetSpec(name="mine", task="ner", test="a", format=given, columns={"sentence": "n"})
    assert spec.source(tmp_path, with_train=False).format == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test": "a", "format": "connl"}, "Did you mean 'conll'"),
        ({"test": "a", "format": {"separator": "::"}}, "Give one character"),
        ({"hub": "a/b", "format": "csv"}, "is for `train` and `test` files"),
    ],
)
def test_a_job_with_a_bad_format_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        DatasetSpec(name="mine", task="ner", **settings)
