"""Entities, questions and summaries, in each format that holds them."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raybench._errors import InputError
from raybench._tasks.roles import NER, QA, SUMMARIZATION

CONTEXT = "Café Ada is in Oslo.\r\nOslo is cold."
RECORDS = {
    "ner": (
        NER,
        [
            {"tokens": ["Ada", "Byron", "left"], "tags": ["B-PER", "I-PER", "O"]},
            {"tokens": ["New York"], "tags": ["B-LOC"]},
        ],
    ),
    "qa": (
        QA,
        [
            {
                "question": "What is cold?",
                "context": CONTEXT,
                "answers": {"text": ["Oslo", "Oslo is"], "answer_start": [22, 22]},
            },
            {"question": "Who?", "context": CONTEXT, "answers": {"text": [], "answer_start": []}},
        ],
    ),
}


@pytest.fixture
def save(tmp_path, write):
    def save(records, extension):
        path = tmp_path / f"a.{extension}"
        if extension == "parquet":
            pq.write_table(pa.Table.from_pylist(records), path)
        elif extension == "csv":
            with path.open("w", newline="", encoding="utf-8") as stream:
                cells = (
                    [v if isinstance(v, str) else json.dumps(v) for v in r.values()]
                    for r in records
                )
                csv.writer(stream).writerows([list(records[0]), *cells])
        else:
            write(path.name, records)
        return path

    return save


@pytest.mark.parametrize("extension", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("task", RECORDS)
def test_nested_records_come_back_from_any_table(task, extension, save, load):
    shape, records = RECORDS[task]
    assert load(save(records, extension), shape).examples() == [tuple(r.values()) for r in records]


def test_iob1_becomes_iob2(cases, load):
    assert load(cases / "iob1.conll", NER).examples() == [
        (
            ["Ada", "Byron", "Grace", "couldn't", "visit", "Oslo"],
            ["B-PER", "I-PER", "B-PER", "O", "O", "B-LOC"],
        ),
        (["Hello"], ["O"]),
    ]


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER B-PER O B-creative-work",
        "I-PER I-PER B-PER O I-creative-work",
        "B-PER E-PER S-PER O S-creative-work",
        "B-PER L-PER U-PER O U-creative-work",
        "B-PER i-per B_PER o B-creative-work",
    ],
)
def test_every_tagging_scheme_gives_the_same_entities(tags, write, load):
    path = write("a.jsonl", [{"tokens": list("abcde"), "tags": tags.split()}])
    assert load(path, NER).column("tags") == [["B-PER", "I-PER", "B-PER", "O", "B-creative-work"]]


@pytest.mark.parametrize(
    "content",
    [
        '# O\n" O\n\nOslo B-LOC\n',
        '\ufeff#\tO\r\n"\tO\r\n\t\r\n\r\nOslo\tB-LOC',
        '-DOCSTART- -X- O O\n\n#  SYM O O \n" X O O\n-DOCSTART- -X- O O\nOslo NNP I-NP I-LOC\n',
        '# id = 1\n# SYM O O\n" X O O\n\n# id = 2\nOslo NNP I-NP I-LOC\n',
    ],
)
def test_conll_gives_the_same_sentences_however_it_is_laid_out(content, write, load):
    expected = [(["#", '"'], ["O", "O"]), (["Oslo"], ["B-LOC"])]
    assert load(write("eng.train", content), NER).examples() == expected


def test_numbered_conll_needs_positions(write, load):
    path = write("a.conll", "1\tAda\tB-PER\t-\n2\tleft\tO\t-\n")
    with pytest.raises(InputError, match="the first column numbers the tokens"):
        load(path, NER)
    loaded = load(path, NER, columns={"tokens": 1, "tags": 2})
    assert loaded.examples() == [(["Ada", "left"], ["B-PER", "O"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "Ada B-PER\nleft\n", "line 2: expected 2 columns"),
        ("a.conll", "Hi B-X\n\nAda PER\n", "line 3: 'tags' holds 'PER' for token 1"),
        ("a.jsonl", [{"tokens": ["a", "b"], "tags": ["O"]}], "has 1 tags for 2 tokens"),
        ("a.jsonl", [{"tokens": ["a"], "tags": [3]}], "nothing says which tag that is"),
        ("a.jsonl", [{"tokens": "a b", "tags": ["O", "O"]}], "must be a list"),
    ],
)
def test_faulty_entities_are_refused(name, content, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write(name, content), NER)


def test_a_squad_file_equals_the_hubs_layout(write, load):
    answers = [{"text": "Oslo", "answer_start": 22}, {"text": "Oslo is", "answer_start": 22}]
    questions = [
        {"id": "1", "question": "What is cold?", "answers": answers},
        {"id": "2", "question": "Who?", "answers": [], "plausible_answers": answers},
    ]
    squad = {"data": [{"paragraphs": [{"context": CONTEXT, "qas": questions}]}]}
    nested = load(write("a.json", json.dumps(squad)), QA)
    assert nested.rows() == load(write("a.jsonl", RECORDS["qa"][1]), QA).rows()


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"text": ["Oslo"], "answer_start": [16]}, "puts 'Oslo' at 16.*occurs at 15"),
        ({"text": ["Bergen"], "answer_start": [0]}, "never occurs"),
        ({"text": [""], "answer_start": [0]}, "holds an empty answer"),
        ({"text": ["Oslo"], "answer_start": []}, "Write it as"),
        ("Oslo", "Write it as"),
        (None, r"is missing. Write \[\]"),
    ],
)
def test_an_answer_that_is_not_in_its_place_is_refused(answers, message, write, load):
    with pytest.raises(InputError, match=f"line 1: 'answers' .*{message}"):
        load(write("a.jsonl", [{"question": "?", "context": CONTEXT, "answers": answers}]), QA)


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_a_text_may_be_sentences_and_a_summary_several_references(extension, save, load):
    single = save([{"text": "One. Two.", "summary": "Both."}], extension)
    assert load(single, SUMMARIZATION).examples() == [("One. Two.", ["Both."])]
    lists = save([{"text": ["One.", "Two."], "summary": ["Both.", "All."]}], extension)
    assert load(lists, SUMMARIZATION).examples() == [("One. Two.", ["Both.", "All."])]


def test_an_empty_summary_is_refused(write, load):
    with pytest.raises(InputError, match="line 2: 'summary' is missing"):
        load(write("a.csv", "text,summary\nOne., \n"), SUMMARIZATION)
