"""Corpora, queries and judgements, as they are published and as people keep them."""

import pyarrow.parquet as pq
import pytest

from raybench import InputError
from raybench._data import ingest
from raybench._job.datasets import DatasetSpec

BEIR = {
    "corpus.jsonl": '{"_id": "7", "title": "Pay", "text": "Weekly.", "metadata": {}}\n'
    '{"_id": "007", "title": "", "text": "Bring a passport."}\n',
    "test.jsonl": '{"_id": "1", "text": "wages"}\n{"_id": "2", "text": "papers"}\n',
    "qrels.tsv": "query-id\tcorpus-id\tscore\n1\t7\t1\n2\t007\t1\n",
}
ARTICLES = "key,heading,body\n7,Pay,Weekly.\n007,,Bring a passport.\n"
NAMED = {"id": "key", "title": "heading", "text": "body"}


def read(folder, files, columns=None):
    """Each file's stem is its key in the job. The files of BEIR stand in for those not given."""
    given = {name.partition(".")[0]: (name, text) for name, text in (BEIR | files).items()}
    paths = {key: name for key, (name, text) in given.items() if text is not None}
    for key, name in paths.items():
        (folder / name).write_text(given[key][1])
    spec = DatasetSpec(name="help", task="retrieval", columns=columns or {}, **paths)
    return ingest(spec.source(folder, with_train=False), folder / "out")


def test_beir_is_read_with_the_title_before_the_text(tmp_path):
    assert read(tmp_path, {}).notes == ()
    assert pq.read_table(tmp_path / "out/corpus").to_pylist() == [
        {"id": "7", "text": "Pay Weekly."},
        {"id": "007", "text": "Bring a passport."},
    ]
    assert pq.read_table(tmp_path / "out/test").to_pylist()[1] == {
        "row": 1,
        "text": "papers",
        "document": {"document": ["007"], "grade": [1]},
    }


@pytest.mark.parametrize(
    ("files", "columns"),
    [
        ({"qrels.txt": "1 0 7 1\n\n2\tQ0\t007\t1\r\n"}, {}),
        ({"qrels.csv": "\ufeffquery_id,doc_id\r\n1.0,7\r\n2,007\r\n2,007\r\n"}, {}),
        (
            {"qrels.jsonl": '{"qid": 1, "docid": 7, "rel": 1}\n{"qid": 2, "docid": "007"}'},
            {},
        ),
        ({"corpus.csv": ARTICLES}, NAMED),
        ({"corpus.csv": ARTICLES, "test.csv": "key,body\n1,wages\n2,papers\n"}, NAMED),
        ({"qrels": None, "test.csv": "id,question,doc_id\n5,wages,7\n6,papers,007\n"}, {}),
        (
            {"qrels": None, "corpus.csv": ARTICLES, "test.csv": "q,key\nwages,7\npapers,007\n"},
            NAMED | {"query": "q"},
        ),
        (
            {"qrels": None, "test.csv": "text,answers\nwages,[7]\npapers,\"['007']\"\n"},
            {"document": "answers"},
        ),
        (
            {
                "corpus.tsv": "7\tPay Weekly.\n007\tBring a passport.\n",
                "test.tsv": "1\twages\n2\tpapers\n",
            },
            {"id": 0, "text": 1},
        ),
    ],
)
def test_other_layouts_give_the_same_examples(tmp_path, files, columns):
    wanted, found = read(tmp_path, {}), read(tmp_path, files, columns)
    assert (found.test, found.corpus) == (wanted.test, wanted.corpus)


def test_grades_under_an_unknown_name_get_a_note(tmp_path):
    [note] = read(tmp_path, {"qrels.csv": "qid,docid,stars\n1,7,0\n2,007,1\n"}).notes
    assert "every document in it counts as relevant" in note


def test_only_judged_queries_count_and_unknown_names_get_a_note(tmp_path):
    found = read(tmp_path, {"qrels.txt": "1 0 7 2\n1 0 gone 1\n9 0 7 1\n"})
    assert found.test.rows == 1
    judged, lacking, unknown = found.notes
    assert "1 of its 2 queries are judged" in judged
    assert "lacks 1 of the judged queries: '9'" in lacking
    assert "1 of 2 judged documents are not in the corpus" in unknown


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"corpus.csv": "id,text\n7,a\n7.0,b\n"}, "line 3: a second document has the id '7'"),
        ({"corpus.csv": "id,text\n7,a\n,b\n"}, "line 3: 'id' is missing"),
        ({"corpus.csv": "id,text\n"}, "no documents"),
        ({"corpus.csv": "id,text\nD7,a\n"}, "no judged document is in the corpus"),
        ({"test.csv": "id,text\nQ1,a\n"}, "none of its ids is a query"),
        ({"test.csv": "id,text\n1,a\n1,b\n"}, "a second query has the id"),
        ({"qrels.txt": "1 0 7 1\n1 0 7 2\n"}, "line 2: '7' already has another grade"),
        ({"qrels.txt": "1 0 7 1\n2 007\n"}, "line 2: the first line has .* TREC"),
        ({"qrels.csv": "qid,docid,score\n1,7,0.5\n"}, "'0.5' is not a whole number"),
        ({"qrels": None}, "no column 'document'"),
    ],
)
def test_a_broken_collection_is_refused_with_the_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)
