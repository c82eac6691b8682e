"""`raybench noise` changes one column as `add_noise` does, and nothing else."""

import csv
import gzip
import io
import json
import re
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from raybench._cli import app
from raybench._data import Source, ingest
from raybench._errors import InputError
from raybench._noise import add_noise
from raybench._noise.kinds import KINDS
from raybench._tasks.roles import CLASSIFICATION, NER, QA, SUMMARIZATION

TEXTS = ["Where is my card?", 'She said "no", twice', "two\nlines of café talk", "", "007"]
NOISY = add_noise(TEXTS, 30)


def run(path, *options, level=30):
    arguments = ["noise", path, "--level", level, *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows(texts):
    return [("id", "text", "price"), *((f"0{n}", text, "1.50") for n, text in enumerate(texts))]


def table(texts, **options):
    stream = io.StringIO()
    csv.writer(stream, **options).writerows(rows(texts))
    return stream.getvalue()


def records(texts):
    return [{"id": n, "text": text, "tags": [None, {"é": 1.5}]} for n, text in enumerate(texts)]


SAVERS = {
    "a.csv": lambda texts: table(texts).encode(),
    "a.tsv": lambda texts: table(texts, delimiter="\t", lineterminator="\n").encode(),
    "excel.csv": lambda texts: (
        "Tickets\r\n\r\n" + table(texts, delimiter=";", quoting=csv.QUOTE_ALL) + ";;"
    ).encode("utf-8-sig"),
    "a.jsonl": lambda texts: "".join(json.dumps(r) + "\r\n" for r in records(texts)).encode(),
    "a.json": lambda texts: json.dumps(records(texts), ensure_ascii=False).encode() + b"\n",
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).write_bytes(content)
        return path

    return write


@pytest.mark.parametrize("name", SAVERS)
def test_every_byte_outside_the_column_stays(name, write):
    assert NOISY != TEXTS
    path = write(name, SAVERS[name](TEXTS))
    assert run(path).stdout_bytes == SAVERS[name](NOISY)
    assert run(path, level=0).stdout_bytes == path.read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_the_options_mean_what_they_do_in_python(kind, write):
    texts = ["because they believe their address", "", "which is definitely separate"]
    path = write("a.txt", "\n".join(texts).encode())
    result = run(path, "--kind", kind, "--layout", "azerty", "--per", "letters", "--seed", 7)
    expected = add_noise(texts, 30, kind=kind, layout="azerty", per="letters", seed=7)
    assert result.stdout.split("\n") == expected != texts


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_copy_keeps_the_encoding(encoding, write):
    path = write("a.csv", table(TEXTS).encode(encoding))
    assert run(path, "--encoding", encoding).stdout_bytes == table(NOISY).encode(encoding)


def test_a_column_is_chosen_by_name_or_position(write):
    (noisy,) = add_noise(["say it again"], 30)
    named = write("a.csv", b"text,Body\nkeep,say it again\n")
    assert run(named, "--column", "body").stdout == f"text,Body\nkeep,{noisy}\n"
    assert (
        run(write("b.tsv", b'"keep\tsay it again\n'), "--column", 1).stdout == f'"keep\t{noisy}\n'
    )


def test_a_file_may_be_packed_and_replace_itself(write):
    path = write("a.csv.gz", gzip.compress(table(TEXTS).encode()))
    assert run(path, "-o", path).output == ""
    assert gzip.decompress(path.read_bytes()) == table(NOISY).encode()


def test_parquet_keeps_its_schema(tmp_path):
    def arrow(texts):
        columns = {
            "id": pa.array(range(6), pa.int8()),
            "text": pa.array([*texts, None], "large_string"),
        }
        return pa.table(columns, metadata={"owner": "support"})

    pq.write_table(arrow(TEXTS), tmp_path / "a.parquet", row_group_size=2)
    run(tmp_path / "a.parquet", "-o", tmp_path / "b.parquet")
    copy = pq.ParquetFile(tmp_path / "b.parquet").read()
    assert copy.equals(arrow(NOISY), check_metadata=True)


def test_a_workbook_keeps_its_formulas_and_gains_none(tmp_path):
    book = openpyxl.Workbook()
    for row in ("text", "size"), ("=so they say", "=LEN(A2)"):
        book.active.append(row)
    book.active["A2"].data_type = "s"
    book.save(tmp_path / "a.xlsx")
    run(tmp_path / "a.xlsx", "-o", tmp_path / "b.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "b.xlsx").active[2]
    assert [cell.value for cell in cells] == [*add_noise(["=so they say"], 30), "=LEN(A2)"]
    assert [cell.data_type for cell in cells] == ["s", "f"]


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_makes_a_formula_or_an_empty_line(kind, write):
    texts = [word + sign + "1" for word in ("a", "I", "to", "the") for sign in "=+-@"] + ["a", "to"]
    path = write("a.csv", "\n".join(["text", *texts * 20]).encode())
    lines = run(path, "--kind", kind, level=100).stdout.split("\n")
    assert len(lines) == 1 + 20 * len(texts)
    assert all(line[:1].isalnum() for line in lines)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("где моя карта", "only 0% of the text's letters are on the layout 'qwerty'"),
        ("a 12345678", "room for only 1 of the 3 typos"),
    ],
)
def test_text_that_cannot_take_the_noise_gets_a_warning(text, warning, write):
    path = write("a.txt", text.encode())
    assert warning in run(path).stderr
    assert run(path, level=0).stderr == ""


def test_the_right_layout_gets_no_warning(write):
    assert run(write("a.txt", "где моя карта".encode()), "--layout", "russian").stderr == ""


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"text,id\none,1\ntwo,2,3\n", [], "line 3: expected 2 cells"),
        (b"body,id\none,1\n", [], "no column 'text'.*--column"),
        (b"text\none\n", ["--level", 101], "level 101.* out of range"),
        (b"text\none\n", ["--kind", "keybord"], "Did you mean 'keyboard'"),
    ],
)
def test_bad_input_leaves_the_output_as_it_was(content, options, message, write, tmp_path):
    path, out = write("a.csv", content), write("b.csv", b"precious")
    with pytest.raises(InputError, match=message):
        run(path, *options, "-o", out)
    assert out.read_bytes() == b"precious"
    assert sorted(tmp_path.iterdir()) == [path, out]


def test_a_failure_half_way_through_writing_leaves_nothing(write, tmp_path):
    path = write("a.txt", b"ppp\n" * 20)
    with pytest.raises(InputError, match="cannot be written as ascii"):
        run(path, "--encoding", "ascii", "--layout", "qwertz", "-o", tmp_path / "b.txt", level=100)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"), [("b.jsonl", "same extension"), ("nowhere/b.csv", "cannot be written")]
)
def test_an_unfit_output_is_refused(name, message, write, tmp_path):
    with pytest.raises(InputError, match=message):
        run(write("a.csv", b"text\none\n"), "-o", tmp_path / name)


CASES = Path(__file__).parents[1] / "cases/jobs"
CONTEXT = "Oslo lies north of Copenhagen, in Norway."
ANSWERS = {"text": ["Oslo", "Copenhagen"], "answer_start": [0, 19]}
QA_KEYS = ["question", "context", "answers"]
QUESTION = "Oslo or Copenhagen: which lies north?"


@pytest.fixture
def examples(tmp_path):
    """What a job reads from a file, which it refuses if a label is out of place."""

    def examples(path, shape, **settings):
        source = Source("mine", shape, test=path, with_train=False, **settings)
        ingest(source, tmp_path / "read")
        return pq.ParquetFile(tmp_path / "read/test/part-00000.parquet").read().to_pylist()

    return examples


def test_conll_named_txt_gets_its_typos_by_sentence_and_keeps_its_tags():
    first, second = add_noise(["Ada Byron visited Oslo", "Nokia hired her"], 25)
    expected = "{} B-PER\n{} I-PER\n{} O\n{} B-LOC\n\n{} B-ORG\n{} O\n{} O\n"
    result = run(CASES / "noise-corrupts-tags/train.txt", level=25)
    assert result.stdout == expected.format(*first.split(), *second.split())


def test_conll_keeps_every_byte_but_its_tokens(write):
    layout = "-DOCSTART-\r\n\r\n#\tnews\r\n1\t{} {}\tB-LOC\r\n2\t\tO\r\n3\t{}\tO"
    path = write("a.conll", layout.format("New", "York", "woke").encode())
    (noisy,) = add_noise(["New York  woke"], 30, kind="insert")
    result = run(path, "--column", 1, "--kind", "insert")
    assert result.stdout_bytes.decode() == layout.format(*noisy.split())
    with pytest.raises(InputError, match="--column 1"):
        run(path)


@pytest.mark.parametrize(
    ("case", "shape", "columns", "options"),
    [
        ("bare-bio-tags/train.conll", NER, {}, []),
        ("conll-blank-token/train.conll", NER, {}, []),
        ("conll-named-tsv/train.tsv", NER, {}, []),
        ("io-tags/train.conll", NER, {}, []),
        ("python-list-cells/train.csv", NER, {}, []),
        ("span-export/train.jsonl", NER, {}, []),
        ("token-per-row-csv/train.csv", NER, {}, ["--column", "word"]),
        ("label-then-text/train.txt", CLASSIFICATION, {}, []),
        ("nested-json/train.json", CLASSIFICATION, {"label": "intent"}, []),
        ("summary-lists-in-csv/test.csv", SUMMARIZATION, {}, []),
    ],
)
def test_a_job_reads_the_copy_with_the_same_labels(
    case, shape, columns, options, examples, tmp_path
):
    out = tmp_path / Path(case).name
    run(CASES / case, "--kind", "insert", "-o", out, *options, level=50)
    clean, noisy = (examples(path, shape, columns=columns) for path in (CASES / case, out))
    text, target = shape.inputs[0].name, shape.target.name
    for before, after in zip(clean, noisy, strict=True):
        assert after[target] == before[target]
        assert after[text] != before[text]


def test_spans_follow_the_text_that_they_count_in(write):
    record = {"title": "So it goes", "text": "we met Ada Byron", "label": [[7, 16, "PER"]]}
    path = write("a.jsonl", json.dumps(record).encode())
    noisy = json.loads(run(path, "--kind", "insert", level=60).stdout)
    ((start, end, _),) = noisy["label"]
    assert noisy["text"][start:end] == noisy["text"].split(" ", 2)[2] != "Ada Byron"
    record["title"] *= 2
    path = write("b.jsonl", json.dumps(record).encode())
    retitled = json.loads(run(path, "--kind", "insert", "--column", "title").stdout)
    assert retitled["label"] == record["label"]


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ([], {"question", "context", "answers"}),
        (["--column", "context"], {"context", "answers"}),
        (["--column", "question"], {"question"}),
    ],
)
def test_squads_answers_follow_their_context(options, changed, write, examples, tmp_path):
    answers = [{"text": t, "answer_start": at} for t, at in zip(*ANSWERS.values(), strict=True)]
    qas = [{"question": QUESTION, "answers": answers}] * 2
    squad = {"data": [{"title": "Oslo", "paragraphs": [{"context": CONTEXT, "qas": qas}]}]}
    path, out = write("a.json", json.dumps(squad).encode()), tmp_path / "b.json"
    run(path, "--kind", "insert", "-o", out, *options, level=60)
    for before, after in zip(examples(path, QA), examples(out, QA), strict=True):
        assert {key for key in QA_KEYS if before[key] != after[key]} == changed
        words = after["context"].replace(",", "").split()
        assert after["answers"]["text"] == [words[0], words[4]]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_answers_in_a_table_follow_their_context(name, examples, tmp_path):
    path, row = tmp_path / name, dict(zip(QA_KEYS, [QUESTION, CONTEXT, ANSWERS], strict=True))
    cells = [QA_KEYS, [QUESTION, CONTEXT, json.dumps(ANSWERS)]]
    if name == "a.parquet":
        pq.write_table(pa.Table.from_pylist([row]), path)
    elif name == "a.xlsx":
        book = openpyxl.Workbook()
        for line in cells:
            book.active.append(line)
        book.save(path)
    else:
        with path.open("w", newline="") as stream:
            csv.writer(stream).writerows(cells)
    run(path, "--column", "context", "--kind", "delete", "-o", path)
    (after,) = examples(path, QA)
    assert [after["context"]] == add_noise([CONTEXT], 30, kind="delete")
    words = after["context"].replace(",", "").split()
    assert after["answers"]["text"] == [words[0], words[4]]


def test_links_and_placeholders_can_be_kept():
    keep = ["--keep", r"https?://\S+", "--keep", r"@\w+|\[[A-Z]+\]|<br />"]
    noisy = run(CASES / "placeholders/texts.txt", *keep, level=25).stdout
    assert re.fullmatch(r"\w+ @USER \w+ https://example.org \[SEP\] \w+ <br /> \w+\n", noisy)
    assert "about" not in noisy


def test_format_says_how_to_read_the_file(write):
    lines = ["Vitamin O", "Group O"]
    path = write("a.txt", "\n".join(lines).encode())
    assert run(path, "--format", "text").stdout.split("\n") == add_noise(lines, 30)
    (noisy,) = add_noise(['"say it'], 30)
    path = write("a.csv", b'text:id\n"say it:1')
    assert run(path, "--format", "{separator: ':', quoted: false}").stdout == f"text:id\n{noisy}:1"
    with pytest.raises(InputError, match=r"--format: .*Did you mean 'conll'"):
        run(path, "--format", "connl")
