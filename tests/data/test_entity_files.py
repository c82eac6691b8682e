"""Entities as corpora, data frames and annotation tools save them."""

import openpyxl
import pytest

from raybench._data import Format
from raybench._data.parsing.literals import parsed
from raybench._errors import InputError
from raybench._tasks.roles import NER

SENTENCES = [(["Ada", "Byron", "left", "."], ["B-PER", "I-PER", "O", "O"]), (["Hi"], ["O"])]
CONLL = "Ada\tB-PER\nByron\tI-PER\nleft\tO\n.\tO\n\nHi\tO\n"
TEXT = "Ada Byron left."
TOKENS = [
    {"text": text, "start": start, "end": start + len(text)}
    for text, start in [("Ada", 0), ("Byron", 4), ("left", 10), (".", 14)]
]
SPAN = {"start": 0, "end": 9, "label": "PER"}


def exported(key, spans):
    return [{"text": TEXT, key: spans}, {"text": "Hi", key: []}]


SAVED = {
    "conll.tsv": CONLL,
    "conll.csv": CONLL.replace("\t", " "),
    "header.tsv": "word\ttag\n" + CONLL,
    "header.txt": "Word Tag\n" + CONLL,
    "comments.conll": "#\tsource\t2020\n#\n" + CONLL.replace("\n\n", "\n\n# text = Hi O\n"),
    "no-prefix.conll": CONLL.replace("B-", "").replace("I-", ""),
    "type-first.conll": CONLL.replace("B-PER", "PER_B").replace("I-PER", "PER_I"),
    "empty-rows.csv": "token,tag\n" + CONLL.replace("\t", ",").replace("\n\n", "\n,\n"),
    "kaggle.csv": (
        "Sentence #,Word,POS,Tag\nSentence: 1,Ada,NNP,B-PER\n, Byron ,NNP,I-PER\n\n,left,V,O\n"
        ",.,.,O\nSentence: 2,Hi,UH,O\n"
    ),
    "token-rows.jsonl": [
        {"sentence_id": n, "words": token, "labels": tag}
        for n, sentence in enumerate(SENTENCES)
        for token, tag in zip(*sentence, strict=True)
    ],
    "numpy.csv": (
        "tokens,tags\n\"['Ada' 'Byron'\n 'left' '.']\",['B-PER' 'I-PER' 'O' 'O']\n['Hi'],['O']\n"
    ),
    "doccano.jsonl": exported("label", [[0, 9, "PER"]]),
    "doccano-relations.jsonl": exported(
        "entities", [{"id": 1, "label": "PER", "start_offset": 0, "end_offset": 10}]
    ),
    "doccano.csv": f"text,label\n{TEXT},\"[(0, 9, 'PER')]\"\nHi,\n",
    "label-studio.json": exported(
        "label", [{"start": 0, "end": 9, "text": "Ada Byron", "labels": ["PER"]}]
    ),
    "prodigy.jsonl": [
        {"text": TEXT, "tokens": TOKENS, "spans": [SPAN], "answer": "accept"},
        {"text": TEXT, "tokens": TOKENS, "spans": [], "answer": "reject"},
        {"text": "Hi", "tokens": [{"text": "Hi", "start": 0, "end": 2}], "answer": "accept"},
    ],
}


@pytest.mark.parametrize("name", SAVED)
def test_every_layout_gives_the_same_sentences(name, write, load):
    assert load(write(name, SAVED[name]), NER).examples() == SENTENCES


def test_a_workbook_may_have_a_token_a_row(tmp_path, load):
    book = openpyxl.Workbook()
    for line in ("token\ttag\n" + CONLL).splitlines():
        book.active.append(line.split("\t"))
    book.save(tmp_path / "a.xlsx")
    assert load(tmp_path / "a.xlsx", NER).examples() == SENTENCES


def test_the_column_that_numbers_the_sentences_may_be_given(write, load):
    path = write("a.csv", "1,word,O\n1,Ada,B-PER\n2,Hi,O\n")
    loaded = load(path, NER, columns={"sentence": 0, "tokens": 1, "tags": 2})
    assert loaded.column("tokens") == [["word", "Ada"], ["Hi"]]


@pytest.mark.parametrize("line", ["  NN O", " \tNN\tO"])
def test_a_files_first_token_may_be_blank(line, write, load):
    path = write("a.conll", f"{line}\nAda NNP B-PER\nleft V O\n")
    assert load(path, NER).column("tokens") == [[" ", "Ada", "left"]]


def test_a_text_is_cut_into_words_signs_and_chinese_characters(write, load):
    path = write("a.jsonl", [{"text": "去北京, हिन्दी 서울 it's", "label": [[1, 3, "LOC"]]}])
    ((tokens, tags),) = load(path, NER).examples()
    assert tokens == ["去", "北", "京", ",", "हिन्दी", "서울", "it", "'", "s"]
    assert tags == ["O", "B-LOC", "I-LOC"] + ["O"] * 6


def test_a_span_inside_a_word_cuts_it_and_is_noted(write, load):
    loaded = load(write("a.jsonl", [{"text": "Adas hus", "label": [[0, 3, "PER"]]}]), NER)
    assert loaded.examples() == [(["Ada", "s", "hus"], ["B-PER", "O", "O"])]
    assert "inside a word, first at line 1" in loaded.notes


def test_a_second_column_of_entities_is_noted_but_chunks_are_not(write, load):
    nested = load(write("a.conll", "Oslo B-ORG B-LOC\nOpera I-ORG O\n"), NER)
    assert "column 1 has ['ORG']" in nested.notes
    assert load(write("b.conll", "Oslo B-NP B-LOC\nwoke B-VP O\n"), NER).notes == ""
    with pytest.raises(InputError, match="tokens: 1, tags: 3"):
        load(write("c.conll", "1 Oslo B-NP B-LOC\n2 woke B-VP O\n"), NER)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "Ada B-PER NNP\nleft O VBD\n", "words such as 'NNP', and none is O"),
        ("a.conll", "Ada B\nOslo LOC\n", "holds 'LOC' for token 2, but an earlier tag is 'B'"),
        ("a.conll", "Ada B-\nleft O\n", "holds 'B-' for token 1"),
        ("a.csv", "word,tag\nAda,B-PER\nleft,O\n", "line 2: .*where this sentence ends"),
        ("a.jsonl", exported("label", [[0, 9, "PER"], [4, 9, "LOC"]]), "overlaps another span"),
        ("a.jsonl", exported("label", [[0, 99, "PER"]]), "puts 'PER' at 0 to 99"),
        ("a.jsonl", exported("label", [[3, 4, "PER"]]), "there is no token"),
        ("a.jsonl", exported("spans", [SPAN | {"text": "Byron"}]), "text has 'Ada Byron'"),
        ("a.jsonl", exported("spans", [{"start": 0, "end": 3}]), "Write each span as"),
        ("a.jsonl", [{"tokens": ["Ada"], "spans": [SPAN]}], r"\{tokens: text\}"),
        ("a.jsonl", [{"tokens": ["Ada"], "tags": []}], "0 tags for 1 tokens"),
    ],
)
def test_what_is_not_plainly_entities_is_refused(name, content, message, write, load):
    with pytest.raises(InputError, match=message):
        load(write(name, content), NER)


@pytest.mark.parametrize(
    "value",
    [
        ["it's", '"', "\\", "'\"", "a\nb", "\u200b", "(None)", "é😀", ""],
        {"text": ["Oslo"], "answer_start": [-12], "score": 0.5, "gold": True, "note": None},
    ],
)
def test_a_python_literal_in_a_cell_comes_back(value):
    assert parsed(repr(value)) == value


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("{'a': array(['x', 'y'], dtype=object), 'b': array([1])}", {"a": ["x", "y"], "b": [1]}),
        ("[np.str_('a'), np.int64(3)]", ["a", 3]),
        ("[ 8 20]", [8, 20]),
        ("['a' ... 'z']", "['a' ... 'z']"),
        ("[it's over]", "[it's over]"),
    ],
)
def test_numpys_printing_is_read_unless_it_is_cut_short(cell, value):
    assert parsed(cell) == value


def test_conll_that_a_program_quoted_is_noted_and_can_be_read_as_a_table(write, load):
    path = write("a.tsv", '""""\tO\n\nAda\tB-PER\n')
    assert "`format: tsv`" in load(path, NER).notes
    table = load(path, NER, format=Format("tsv"), columns={"tokens": 0, "tags": 1})
    assert table.column("tokens") == [['"'], ["Ada"]]
