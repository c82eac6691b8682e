"""`examples`, `results --by` and the report's findings, on a function with a known weakness."""

import csv
import html
import io
import json
import random
import re
import shlex

import pyarrow.parquet as pq
import pytest
import yaml
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from raybench import InputError, Job
from raybench._cli import app
from raybench._data import ingest
from raybench._job import dataset_entries
from tests.studies import run_here

#: It is sure that a text is negative as soon as `wonderful` has a typo.
SYSTEM = """
def predict(texts):
    good = ["wonderful" in text or "+1" in text for text in texts]
    yes, no = {"POSITIVE": 0.98, "NEGATIVE": 0.02}, {"POSITIVE": 0.05, "NEGATIVE": 0.95}
    return [yes if one else no for one in good]
"""
WORDS = ["the", "film", "plot", "cast", "was", "very", "quite", "music", "story", "scene"]


def review(row):
    """Only on the phone do people write `wonderful`."""
    channel, label = ("phone", "web")[row % 2], row // 2 % 2
    cue = {"phone": "wonderful", "web": "+1"}[channel] if label else "dull"
    words = random.Random(row).sample(WORDS, 2 + row % 5)
    return {"text": " ".join(["=", cue, *words]), "label": label, "channel": channel}


REVIEWS = [review(row) for row in range(400)]


def write_job(folder, **dataset):
    model = {"name": "own", "python": "own.py:predict", "labels": {"POSITIVE": 1, "NEGATIVE": 0}}
    dataset = {"name": "reviews", "task": "classification", "test": "test.csv", **dataset}
    keys = {
        "noise": {"levels": [0, 5, 10]},
        "benchmarks": [{"dataset": dataset, "models": [model]}],
    }
    (folder / "job.yaml").write_text(yaml.safe_dump(keys))
    return folder / "job.yaml"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    (folder / "own.py").write_text(SYSTEM)
    with (folder / "test.csv").open("w") as file:
        csv.writer(file).writerows([REVIEWS[0], *(row.values() for row in REVIEWS)])
    plain = run_here(write_job(folder), folder / "raybench-store")
    sliced = run_here(write_job(folder, slices=["channel"]), folder / "raybench-store")
    assert [result.prediction for result in plain.all] == [
        result.prediction for result in sliced.all
    ]
    return folder


@pytest.fixture
def raybench(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def invoke(line):
        done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert done.exit_code == 0
        return done.stdout

    return invoke


@pytest.fixture
def everything(raybench):
    return json.loads(raybench("examples job.yaml --at 10 --all --format json"))


def test_examples_lists_exactly_those_whose_keyword_was_hit(raybench, everything):
    assert [row["clean_text"] for row in everything] == [row["text"] for row in REVIEWS]
    hit = [r for r in everything if "wonderful" in r["clean_text"] and "wonderful" not in r["text"]]
    assert json.loads(raybench("examples job.yaml --at 10 --format json")) == hit
    assert len(hit) > 30
    answers = {(r["gold"], r["clean_prediction"], r["prediction"], r["confidence"]) for r in hit}
    assert answers == {("1", "1", "0", 0.95)}

    rows = list(csv.DictReader(io.StringIO(raybench("examples job.yaml --at 10 --format csv"))))
    assert [row["text"] for row in rows] == [f"'{row['text']}" for row in hit]
    table = raybench("examples job.yaml --at 10")
    assert f"{len(hit)} of 400 examples went from right to wrong" in table
    assert len(re.findall(r"POSITIVE +POSITIVE +NEGATIVE +0\.950", table)) == len(hit)


def test_a_long_table_of_examples_is_printed_page_by_page(raybench):
    table = raybench("examples job.yaml --at 10 --all")
    assert re.findall(r"^(\d+) ", table.partition("wrong.")[2], re.M) == list(map(str, range(400)))
    assert table.count("text, clean and as typed") == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("examples job.yaml", "give --at.* 5, 10"),
        ("examples job.yaml --at 7", "--at 7 matches no result.* 5, 10"),
        ("examples job.yaml --at 0", "nothing breaks at level 0"),
        ("examples job.yaml --at 5 --model other", "Choose from: own"),
        ("results job.yaml --by chanel", "Did you mean 'channel'"),
    ],
)
def test_a_wrong_choice_gets_the_right_ones(raybench, line, message):
    with pytest.raises(InputError, match=message):
        raybench(line)


def test_each_slice_has_the_score_that_scikit_learn_gives_it(raybench, everything):
    rows = json.loads(raybench("results job.yaml --by channel --at 10 --format json"))
    assert [(row["slice"], row["n"]) for row in rows] == [("phone", 200), ("web", 200)]
    for row, examples in zip(rows, (everything[::2], everything[1::2]), strict=True):
        gold, answers = ([example[name] for example in examples] for name in ("gold", "prediction"))
        assert row["value"] == pytest.approx(f1_score(gold, answers, average="macro"))
        assert row["drop_low"] <= row["drop"] == pytest.approx(1 - row["value"])
    by_length = json.loads(raybench("results job.yaml --by length --at 5 --format json"))
    assert (len(by_length), sum(row["n"] for row in by_length)) == (4, 400)
    assert re.search(r"phone +200 +1\.000", raybench("results job.yaml --by channel"))


def test_the_report_says_why_unprompted_and_its_commands_run(
    raybench, folder, everything, monkeypatch, tmp_path
):
    raybench("report job.yaml -o page.html --at 10")
    page, n = (folder / "page.html").read_text(), sum(row["broken"] for row in everything)
    verdict = page[page.index('id="verdict"') : page.index('id="curves"')]
    assert f"{n} went from POSITIVE to NEGATIVE, and {n} had a confidence above 0.9" in verdict
    assert re.search(r"Where channel is phone, \S+ loses", verdict)
    words = page[page.index("By word") :]
    assert re.findall('<th scope="row">(.*?)</th>', words)[0] == "wonderful"
    commands = re.findall(r">raybench ((?:report|examples|export) .*?)<", page)
    assert len(commands) == 3
    monkeypatch.chdir(tmp_path)
    for command in commands:
        raybench(html.unescape(command))


def test_chance_alone_makes_no_finding(tmp_path):
    """Here typos flip the answer either way, and no slice is special."""
    flips = "[int(t[-1]) ^ (zlib.crc32(t.encode()) % 9 == 0) for t in texts]"
    rows = [
        one | {"text": f"{one['text']} {one['label']}", "channel": at % 7}
        for at, one in enumerate(REVIEWS)
    ]
    (tmp_path / "own.py").write_text(f"import zlib\ndef predict(texts):\n    return {flips}")
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    job = write_job(tmp_path, test="test.jsonl", slices=["channel"])
    run_here(job, tmp_path / "store")
    line = ["results", str(job), "--at", "10", "--store", str(tmp_path / "store")]
    verdict = CliRunner().invoke(app, line).stdout
    assert "own has macro F1" in verdict
    assert "typos broke" not in verdict
    assert "Where channel" not in verdict


def read_slices(folder, task, name, content, slices, **more):
    (folder / name).write_text(content)
    dataset = {"name": "d", "task": task, "test": str(folder / name), "slices": slices, **more}
    job = Job(benchmarks=[{"dataset": dataset, "models": [{"python": "own.py:f"}]}])
    ingest(dataset_entries(job)[0].source, folder / "read")
    return pq.read_table(folder / "read/slices").drop_columns("row").columns[0].to_pylist()


@pytest.mark.parametrize(
    ("task", "name", "content", "slices", "more", "expected"),
    [
        (
            "classification",
            "a.csv",
            "text,label,row\nx,a,\n\ny,b, 7 \n",
            ["row"],
            {},
            ["(empty)", "7"],
        ),
        ("classification", "a.csv", "text,label\nx,a\ny,b\n", ["label"], {}, ["a", "b"]),
        (
            "classification",
            "a.tsv",
            "x\ta\tu\ny\tb\tv\n",
            [2],
            {"columns": {"text": 0, "label": 1}},
            ["u", "v"],
        ),
        (
            "ner",
            "a.csv",
            "sentence,token,tag,by\n1,a,O,u\n1,b,O,u\n2,c,B-X,v\n",
            ["by"],
            {},
            ["u", "v"],
        ),
        ("retrieval", "a.csv", "query,document,by\nx,1,u\ny,2,v\n", ["by"], {}, ["u", "v"]),
        (
            "classification",
            "a.jsonl",
            '{"text":"x","label":0,"by":true}\n{"text":"y","label":1,"by":null}',
            ["by"],
            {},
            ["true", "(empty)"],
        ),
    ],
)
def test_slices_line_up_with_the_examples(tmp_path, task, name, content, slices, more, expected):
    assert read_slices(tmp_path, task, name, content, slices, **more) == expected


def test_a_slice_that_the_file_lacks_is_named(tmp_path):
    with pytest.raises(InputError, match=r"`slices`: .*no column 'city', only \['text', 'label'\]"):
        read_slices(tmp_path, "classification", "a.csv", "text,label\nx,a\n", ["city"])
