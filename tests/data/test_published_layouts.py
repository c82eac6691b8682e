"""Question sets, FAQs, judgements and annotated text, as they are published."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import raybench
from raybench._cli import app
from raybench._data import limits, read_marked, read_texts
from raybench._errors import InputError
from raybench._tasks.roles import CLASSIFICATION, MULTIPLE_CHOICE, NER, RETRIEVAL

SKY, COLOURS = "What colour is a clear sky?", ["pink", "blue"]
ASKED = [(SKY, COLOURS, 1)]
TAGGED = [(["will", "it", "rain", "in", "Oslo"], ["O", "O", "O", "O", "B-city"])]
LABELLED = [("where is my parcel", "late"), ("please refund it", "refund")]


def arc(labels, key):
    choices = [{"text": text, "label": label} for text, label in zip(COLOURS, labels, strict=True)]
    return {"question": {"stem": SKY, "choices": choices}, "answerKey": key}


def task(text, *values):
    annotations = [{"result": [{"value": value} for value in values]}] if values else []
    return {"id": 1, "data": {"text": text}, "annotations": annotations}


SPAN = {"start": 16, "end": 20, "text": "Oslo", "labels": ["city"]}
PIECES = [{"text": "will it rain in "}, {"text": "Oslo", "entity": "city"}]
TEXTS, LABELS = zip(*LABELLED, strict=True)
#: Each is a JSON document, its task's columns, the job's `columns`, its examples, and the column
#: that `raybench noise` needs.
LAYOUTS = {
    "ARC": ([arc("AB", "B"), arc("12", "2")], MULTIPLE_CHOICE, {}, ASKED * 2, "question.stem"),
    "paths": (
        [arc("AB", "B")],
        MULTIPLE_CHOICE,
        {"question": "question.stem", "choices": "question.choices.text"},
        ASKED,
        "question.stem",
    ),
    "scores": (
        {"examples": [{"input": SKY, "target_scores": {"pink": 0, "blue": 1}}]},
        MULTIPLE_CHOICE,
        {"question": "input", "choices": "target_scores", "label": "target_scores"},
        ASKED,
        "input",
    ),
    "passage": (
        [{"passage": "Look up.", "question": SKY, "choices": COLOURS, "label": "B"}],
        MULTIPLE_CHOICE,
        {"question": ["passage", "question"]},
        [(f"Look up.\n{SKY}", COLOURS, 1)],
        "question",
    ),
    "pieces": ({"Forecast": [{"data": PIECES}]}, NER, {}, TAGGED, None),
    "Label Studio's spans": ([task("will it rain in Oslo", SPAN)], NER, {}, TAGGED, None),
    "Label Studio's choices": (
        [*(task(text, {"choices": [label]}) for text, label in LABELLED), task("not done")],
        CLASSIFICATION,
        {},
        LABELLED,
        None,
    ),
    "columns": ({"text": TEXTS, "label": LABELS}, CLASSIFICATION, {}, LABELLED, None),
    "pandas": (
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))},
        CLASSIFICATION,
        {},
        LABELLED,
        None,
    ),
}


def messy(text):
    return "\ufeff" + text.replace("\n", "\r\n\r\n") + "\r\n"


@pytest.mark.parametrize("save", [str, messy])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_its_examples(name, save, write, load):
    document, shape, columns, expected, _ = LAYOUTS[name]
    path = write("a.json", save(json.dumps(document, indent=1)))
    assert load(path, shape, columns=columns).examples() == expected


@pytest.mark.parametrize("name", LAYOUTS)
def test_noise_writes_a_layout_back_with_only_its_text_changed(name, write, load, tmp_path):
    document, shape, columns, expected, column = LAYOUTS[name]
    path, noisy = write("a.json", json.dumps(document)), tmp_path / "b.json"
    options = ["--level", "30", "-o", str(noisy), *(["--column", column] if column else [])]
    CliRunner().invoke(app, ["noise", str(path), *options], catch_exceptions=False)
    for old, new in zip(expected, load(noisy, shape, columns=columns).examples(), strict=True):
        assert old[0] != new[0]
        assert old[1:] == new[1:]
    assert len(noisy.read_text().strip()) == len(path.read_text())


def test_a_path_leads_into_parquet_too(load, tmp_path):
    pq.write_table(pa.Table.from_pylist([arc("AB", "B")]), path := tmp_path / "a.parquet")
    assert load(path, MULTIPLE_CHOICE, columns={"question": "Question.Stem"}).examples() == ASKED


def test_a_wrong_path_says_what_is_there(write, load):
    with pytest.raises(InputError, match=r"leads to 'body', but there is only \['stem', 'choices'"):
        load(
            write("a.jsonl", [arc("AB", "B")]),
            MULTIPLE_CHOICE,
            columns={"question": "question.body"},
        )


def test_a_passage_is_never_dropped_without_a_note(write, load):
    document, shape, columns, *_ = LAYOUTS["passage"]
    assert "question: [passage, question]" in load(write("a.jsonl", document), shape).notes
    assert (
        "passage"
        not in load(write("a.jsonl", document), shape, columns=columns).notes.partition(":")[2]
    )


FAQ = """Question,Answer
When does my refund come?,A refund takes three days.
Where is the refund?,A refund takes three days.
How do I change my password?,Your password is under Settings.
"""


def scores(found):
    return {row["metric"]: row["value"] for row in found.rows}


@pytest.mark.parametrize("save", [str, messy])
def test_an_faq_is_its_own_corpus(save, write, load):
    path = write("faq.csv", save(FAQ))
    found = scores(raybench.audit("bm25", path, task="retrieval", levels=[0]))
    assert found["recall_at_1"] == found["recall_at_3"] == 1
    named = load(path, RETRIEVAL, corpus=path, columns={"query": "question", "text": "answer"})
    assert (named.dataset.test.rows, named.dataset.corpus.rows) == (3, 2)


def test_ids_make_no_faq(write, load):
    assert not load(write("a.csv", "text,document\nrefund,kb-12-a\n"), RETRIEVAL).dataset.corpus


@pytest.mark.parametrize("save", [str, messy])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "1\t1\t1\n2\t2\t1\n"),
        ("a.csv", "1,1,1\n2,2,1\n"),
        ("a.txt", "1 1\n2 2\n"),
        ("a.json", '{"1": {"1": 1}, "2": {"2": 1}}'),
        ("a.json", '{"1": ["1"],\n "2": [2]}'),
        ("a.json", '{"query_id": [1, 2], "doc_id": [1, 2]}'),
    ],
)
def test_judgements(name, content, save, write, load):
    queries = write("queries.csv", "id,text\n1,apple\n2,banana\n")
    corpus = write("corpus.csv", "id,text\n1,apple pie\n2,banana bread\n")
    loaded = load(queries, RETRIEVAL, corpus=corpus, qrels=write(name, save(content)))
    assert loaded.column("document") == [{"document": [name], "grade": [1]} for name in "12"]


def test_a_query_does_not_find_itself(write, capsys):
    corpus = [{"id": "q", "text": "apple pie"}, {"id": "d", "text": "an apple pie with cream"}]
    found = raybench.audit(
        "bm25", corpus[:1], corpus=corpus, qrels=write("a.txt", "q 0 d 1"), levels=[0]
    )
    assert scores(found)["recall_at_1"] == 1
    assert "in the corpus themselves" in capsys.readouterr().err


def test_bm25_works_in_any_script():
    pairs = {
        "退款多久到账": "退款会在三个工作日内到账。",
        "怎么修改密码": "您可以在设置里修改密码。",
        "मेरा पैसा": "मेरा पैसा वापस",
        "खाता खोलें": "नया खाता खोलें",
        "환불은": "환불 안내",
        "parcel": "Parcels leave on Monday.",
    }
    corpus = [{"id": at, "text": text} for at, text in enumerate(pairs.values())]
    queries = [{"text": text, "document": at} for at, text in enumerate(pairs)]
    assert scores(raybench.audit("bm25", queries, corpus=corpus, levels=[0]))["ndcg_at_10"] == 1


def test_tagged_topics_are_named(write, load):
    with pytest.raises(InputError, match=r"tagged topics.*JSON Lines"):
        load(write("topics.xml", "<top>\n<num>1</num>\n</top>\n"), RETRIEVAL)


@pytest.mark.parametrize("save", [str, lambda text: messy(text).replace("\r\n\r\n", "\r\n")[:-2]])
def test_plain_text_may_have_any_extension(save, write):
    assert read_texts(write("a.src", save("lost , i think\nthe refnud\n")), [None]) == [
        ["lost , i think", "the refnud"]
    ]


@pytest.mark.parametrize("save", [str, messy])
@pytest.mark.parametrize(
    "content",
    [
        "The <ERR targ=parcel> parcl </ERR> is late .\nFine .\n",
        "The {parcl=>parcel} is late .\nFine .\n",
        "S The parcl is late .\nA 1 2|||R:SPELL|||parcel|||REQUIRED|||-NONE-|||0\n"
        "A 0 1|||R:DET|||A|||REQUIRED|||-NONE-|||1\n\n"
        "S Fine .\nA -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0\n",
    ],
)
def test_corrections_in_the_file_itself(content, save, write):
    assert read_marked(write("a.dat", save(content)), None) == [
        ["The parcl is late .", "Fine ."],
        ["The parcel is late .", "Fine ."],
    ]


def test_a_profile_and_a_typed_text_past_their_limits_are_refused(write, load):
    with (path := write("huge.json", "")).open("r+") as file:
        file.truncate(210_000_000)
    with pytest.raises(InputError, match="over the limit of 30,000,000"):
        raybench.add_noise(["a"], 1, kind="learned", profile=path)
    test, typed = (
        write(f"{name}.jsonl", [{"text": name * (limits.TYPED + 1), "label": "a"}]) for name in "ab"
    )
    with pytest.raises(InputError, match="over the limit of 100,000"):
        load(test, typed=typed)
