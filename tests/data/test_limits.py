"""Input past a limit is refused, with the limit and the place."""

import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raybench._data import limits
from raybench._errors import InputError
from raybench._tasks.roles import NER


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_a_text_may_reach_the_limit_but_not_pass_it(extension, tmp_path, write, load):
    def saved(size):
        record = {"text": "é" * size, "label": "a"}
        if extension == "parquet":
            pq.write_table(pa.Table.from_pylist([record]), path := tmp_path / "a.parquet")
            return path
        content = [record] if extension == "jsonl" else f"text,label\n{record['text']},a\n"
        return write(f"a.{extension}", content)

    assert load(saved(1_000_000)).dataset.test.characters == 1_000_000
    with pytest.raises(InputError, match="1,000,001 characters, over the limit of 1,000,000"):
        load(saved(1_000_001))


def test_an_endless_line_is_refused_even_when_it_is_packed(write, load):
    path = write("a.csv.gz", gzip.compress(b"text,label\n") + gzip.compress(b"a" * 2**20) * 4096)
    with pytest.raises(InputError, match="line 2: the line is over the limit of 10,000,000"):
        load(path)


def test_conll_with_no_empty_lines_is_refused(write, load):
    with pytest.raises(InputError, match="line 1: the sentence is over the limit"):
        load(write("a.conll", ("a" * 999 + " O\n") * 1001), NER)


def test_deeply_nested_json_is_refused(write, load):
    with pytest.raises(InputError, match="too deeply nested"):
        load(write("a.jsonl", "[" * 1_000_000))


def test_a_large_json_document_is_refused_but_its_lines_are_not(write, load, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT", 100)
    records = [{"text": "one", "label": "a"}] * 10
    assert load(write("a.json", records)).dataset.test.rows == 10
    with pytest.raises(InputError, match="over the limit of 100 characters"):
        load(write("a.json", json.dumps(records)))


def test_a_large_workbook_is_refused(tmp_path, load, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK", 1000)
    openpyxl.Workbook().save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="bytes, over the limit of 1,000"):
        load(tmp_path / "a.xlsx")


def test_a_column_of_ids_is_not_taken_for_labels(write, load, monkeypatch):
    monkeypatch.setattr(limits, "LABELS", 10)
    with pytest.raises(InputError, match="more distinct labels than the limit of 10"):
        load(write("a.csv", "text,label\n" + "".join(f"a,{n}\n" for n in range(11))))


@pytest.mark.parametrize(
    ("name", "start", "repeated", "message"),
    [
        ("a.csv.gz", b"text,label\n", b'"a\n",', "line 2: the row is over the limit"),
        ("a.tsv.gz", b"body\tlabel\n", b"a\tb\n", "no column 'text'"),
        ("a.tsv.gz", b'text\tlabel\n"', b"a\n", "line 2: expected 2 cells"),
        ("a.tsv.gz", b'text\tlabel\n"a"\tb\n', b"a\n", "line 3: expected 2 cells"),
    ],
)
def test_an_endless_row_is_refused_before_its_end(
    name, start, repeated, message, write, load, monkeypatch
):
    monkeypatch.setattr(limits, "ROW_LINES", 1000)
    # Reading to the end would meet the damage there, and give another message.
    path = write(name, gzip.compress(start + repeated * 100_000) + b"damaged")
    with pytest.raises(InputError, match=message):
        load(path)
