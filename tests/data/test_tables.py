"""No row is dropped, merged or misread in silence: it is read, noted or refused."""

import gzip

import pytest

from raybench._data import Format, read_texts
from raybench._errors import InputError
from raybench._tasks.roles import REGRESSION

STSB = {"text": "sentence1", "text_pair": "sentence2", "label": "score"}


def test_words_that_look_missing_stay_text(cases, load):
    assert load(cases / "words-that-look-missing.csv").column("text") == [
        "I lost my card",
        "NA",
        "None",
        "two\nlines, one cell",
        "007",
        "my card is gone",
    ]


def test_unbalanced_quotes_in_a_tsv_are_text(cases, load):
    assert load(cases / "unbalanced-quotes.tsv", REGRESSION, columns=STSB).examples() == [
        ('"He said no', "He refused", 4.5),
        ('A 5" nail', "A long nail", 3.0),
        ("They left", 'She said "go', 0.5),
    ]


def test_quotes_in_a_tsv_are_text_even_where_they_pair_up(write, load):
    path = write("a.tsv", 'text\tlabel\n"Go\ta\nnow"\tb\na 5" nail\tc\n')
    assert load(path).column("text") == ['"Go', 'now"', 'a 5" nail']


def test_a_spreadsheet_export_is_read(cases, load):
    assert load(cases / "spreadsheet-export.csv", REGRESSION).examples() == [
        ("Das Café öffnet", "Das Lokal macht auf", 4.5),
        ("Es regnet", "Er kocht", 0.2),
    ]


def test_hidden_labels_are_refused(cases, load):
    with pytest.raises(InputError, match=r"labels are hidden.*dev"):
        load(cases / "hidden-labels.tsv", columns={"text": "sentence"})


def test_minus_one_among_other_labels_is_a_label(write, load):
    path = write("a.csv", "text,label\na,10\nb,-1\nc,2.0\nd,2\n")
    assert load(path).dataset.test.labels == ("-1", "2", "10")


def test_labels_that_differ_in_case_take_the_training_spelling(write, load):
    train = write("train.csv", "text,label\na,Card\nb,card\nc,card \nd,Refund\n")
    loaded = load(write("test.csv", "text,label\ne,REFUND\nf,CARD\n"), train=train)
    assert loaded.column("label") == ["Refund", "card"]
    assert loaded.dataset.train.labels == loaded.dataset.test.labels == ("card", "Refund")
    assert "differ only in case" in loaded.notes


def test_a_column_that_the_user_names_beats_an_alias(write, load):
    path = write("a.csv", "sentence,body,label\none,two,a\n")
    aliases = {"text": ("sentence",)}
    assert load(path, aliases=aliases).column("text") == ["one"]
    assert load(path, aliases=aliases, columns={"text": "body"}).column("text") == ["two"]


def test_semicolons_show_that_a_comma_is_a_decimal_mark(write, load):
    assert load(write("a.csv", "text;label\na;4,750\n"), REGRESSION).column("label") == [4.75]


@pytest.mark.parametrize(
    ("content", "rows", "note"),
    [
        ("Tickets\ntext,label\none,a\n", 1, "the header is on line 2"),
        ("text,label,remark\none,a,x\ntwo,b\n", 2, "too few cells, first on line 3"),
        ('text,label\n"Go,a\nwait,b\nnow",c\nend,d\n', 2, "a quoted cell starts on line 2"),
        ("text,label\n,a\ntwo,b\n", 2, "empty texts are kept as examples, and it has 1"),
    ],
)
def test_a_doubtful_reading_is_noted(content, rows, note, write, load):
    loaded = load(write("a.csv", content))
    assert loaded.dataset.test.rows == rows
    assert note in loaded.notes


def test_a_clean_file_has_no_notes(cases, load):
    assert load(cases / "words-that-look-missing.csv").dataset.notes == ()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", "text,label\n", "there are no examples"),
        ("a.csv", "body;label\none;a\n", r"no column 'text', only \['body', 'label'\]"),
        ("a.csv", "text,label,label\none,a,b\n", "2 columns are named 'label'"),
        ("a.csv", "text,label\none,a\ntwo,\n", "line 3: 'label' is missing"),
        ("a.csv", "text,label\none,a\nwell, no,b\n", "line 3: expected 2 cells.*found 3"),
        ("a.csv", "text,label,x\none,a,\nwell, no,b,\n", "line 3: expected 3 cells.*found 4"),
        ("a.csv", "text,label\nbroken\nline,b\n", "line 2: expected 2 cells.*found 1"),
        ("a.csv", 'text,label\none,a\n"two,b\nthree,c\n', "line 3: a quoted cell does not end"),
        ("a.csv", 'text,label\n"Go,a\na 5" nail,b\n', "line 2: a quoted cell does not end"),
        ("a.csv", "text,label\none,a\ntext,label\ntwo,b\n", "line 3: the header is repeated"),
        ("a.tsv", 'text\tlabel\n"Go\ta\nnow"\tb\n', "line 2: .*can be read in two ways"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b",\n', "line 2, .*not valid JSON"),
        ("a.jsonl", '[\n{"text": "a", "label": 1}\n]', "give `format: json`"),
        ("a.jsonl", [{"text": "a", "label": 1}, {"text": "b"}], "line 2: .*no column 'label'"),
        ("a.jsonl", [{"text": "a", "label": [1, 2]}], "line 1: 'label' .*single text or number"),
        ("a.jsonl", [{"text": "\ud83d", "label": 1}], "line 1: 'text' .*half of a character"),
        (
            "a.jsonl",
            [{"text": "a", "label": 1}, {"text": "b", "text_pair": "c", "label": 1}],
            "line 2: only some records have 'text_pair'",
        ),
        ("a.csv.gz", gzip.compress(b"text,label\none,a\n", mtime=0)[:-9], "cannot be read"),
        ("a.csv.gz", "text,label\n", "Not a gzipped file"),
        ("a.parquet", "text,label\n", "cannot be read as Parquet"),
        ("a.xlsx", "text,label\n", "cannot be read as a workbook"),
        ("a.xls", "", r"\.xls files are not read"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place_and_cause(name, content, message, write, load):
    with pytest.raises(InputError, match=message) as refusal:
        load(write(name, content))
    assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "n/a"], "line 3: 'label' is 'n/a', which is not a number"),
        (["nan"], "not a number"),
        (["1e999"], "not a number"),
        (["1,234.5"], "not a number"),
        (["1.5", "2,5"], r"line 3: .*mixes points and commas \(1.5 and 2,5\)"),
        (["12", "1,234"], "1,234 may have a decimal comma or a thousands separator"),
    ],
)
def test_a_doubtful_number_is_refused(values, message, write, load):
    path = write("a.csv", "text,label\n" + "".join(f'a,"{value}"\n' for value in values))
    with pytest.raises(InputError, match=message):
        load(path, REGRESSION)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"lable": "label"}}, "no role 'lable'. Did you mean 'label'"),
        ({"columns": {"text": 0}, "format": Format(skip=1)}, "give 'label' a position too"),
        ({"columns": {"text": 0, "label": 2}}, "no column at position 2"),
        ({"columns": {"text": 0, "label": 1}}, "is a header, but positions mean"),
        ({"columns": {"text": "label"}}, "two roles share one column"),
        ({"columns": {"text_pair": "other"}}, "no column 'other'"),
        ({"encoding": "ansi-ish"}, "'ansi-ish' is not a text encoding"),
        ({"with_train": True}, "needs training data"),
    ],
)
def test_settings_that_do_not_fit_the_file_are_refused(settings, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write("a.csv", "text,label\none,a\n"), **settings)


def test_a_missing_file_is_refused(tmp_path, load):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        load(tmp_path / "gone.csv")


def test_pairs_in_only_one_file_are_refused(write, load):
    train = write("train.csv", "text,text_pair,label\none,two,a\n")
    with pytest.raises(InputError, match="has a column for 'text_pair'"):
        load(write("test.csv", "text,label\none,a\n"), train=train)


def test_texts_are_read_without_labels(write):
    path = write("a.csv", "typed;meant\nteh;the\n\nadn;and\n")
    assert read_texts(path, ["typed", "meant"]) == [["teh", "adn"], ["the", "and"]]
    assert read_texts(write("b.csv", "text\nwell, no\nyes\n"), [None]) == [["well, no", "yes"]]
    assert read_texts(write("c.txt", '"a, b\r\n\r\nc'), [None]) == [['"a, b', "", "c"]]
