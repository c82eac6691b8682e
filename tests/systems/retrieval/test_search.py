"""Each search system against its own library, on small random models."""

import csv
import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.stats import spearmanr
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer

import raybench
from raybench._data.retrieval import corpus
from raybench._errors import AnswerError
from raybench._study.pages import Pages
from raybench._systems.retrieval.dense import nearest
from raybench._systems.retrieval.networks import Embedder
from tests.collections import ARTICLES, HELP, QUESTIONS, save_embedder
from tests.studies import DATA, INTENTS, job_keys, run_here
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.long

IDS, TEXTS = list(ARTICLES), list(ARTICLES.values())


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return save_embedder(tmp_path_factory.mktemp("embedder"))


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorer")
    return str(save_tiny_model(folder, head="value", labels=["score"], initializer_range=0.5))


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(corpus, "PART_CHARACTERS", 1000)


def run(store, *models, levels=(0,), dataset=HELP, **keys):
    return run_here(raybench.Job(**job_keys(list(models), levels, dataset, **keys)), store)


def rankings(results, at=0):
    return results.store.table(results.all[at].prediction)["prediction"].to_pylist()


def own_ranking(folder, **options):
    model = SentenceTransformer(folder)
    scores = model.similarity(
        model.encode_query(QUESTIONS, **options), model.encode_document(TEXTS)
    )
    return [IDS[at] for at in scores.argmax(dim=1)]


def test_a_model_keeps_its_own_pooling_prompts_length_and_similarity(tmp_path, embedder):
    found = rankings(run(tmp_path, {"path": embedder, "finetune": True}))
    assert [ranking[0] for ranking in found] == own_ranking(embedder)
    assert len({ranking[0] for ranking in found}) > 5
    assert sorted(found[0]) == sorted(IDS)


def test_a_prefix_replaces_the_models_own_prompt(tmp_path, embedder):
    found = rankings(run(tmp_path, {"path": embedder, "query_prefix": "find "}))
    assert (
        [ranking[0] for ranking in found]
        == own_ranking(embedder, prompt="find ")
        != own_ranking(embedder)
    )


def test_a_static_model_has_its_weights_in_a_subfolder(tmp_path, tiny_bert):
    static = modules.StaticEmbedding(
        Tokenizer.from_file(f"{tiny_bert}/tokenizer.json"), embedding_dim=16
    )
    static.save_in_root = False
    SentenceTransformer(modules=[static]).save(folder := str(tmp_path / "static"))
    assert [ranking[0] for ranking in rankings(run(tmp_path / "store", folder))] == own_ranking(
        folder
    )


def test_streaming_over_parts_finds_what_one_matrix_does():
    random = np.random.default_rng(0)
    vectors, queries = (random.normal(size=(n, 8)).astype("float32") for n in (300, 1100))
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 8)
    whole = pa.table({"id": list(map(str, range(300))), "vector": column})
    parts = [whole[:3], whole[3:200], whole[200:]]
    found = nearest(torch.tensor(queries), parts, lambda a, b: a.double() @ b.double().T, 10)
    expected = np.argsort(-queries.astype(float) @ vectors.T.astype(float))[:, :10]
    assert found == expected.astype(str).tolist()


def test_the_corpus_is_embedded_once_and_a_damaged_part_again(
    tmp_path, embedder, scorer, monkeypatch
):
    embedded, documents = [], Embedder.documents

    def counting(encoder, texts, prefix):
        embedded.extend(texts)
        return documents(encoder, texts, prefix)

    monkeypatch.setattr(Embedder, "documents", counting)
    run(tmp_path, embedder, levels=(0, 10), seeds=[0, 1])
    run(tmp_path, {"path": embedder, "query_prefix": "q ", "rerank": scorer}, name="other")
    assert embedded == TEXTS

    part = min(tmp_path.glob("embeddings/*/*.parquet"))
    part.write_bytes(bytes(part.stat().st_size))
    run(tmp_path, embedder, levels=(0, 20))
    assert 0 < len(again := embedded[len(TEXTS) :]) < len(TEXTS)
    assert again == TEXTS[: len(again)]


@pytest.mark.parametrize("first", ["bm25", "embedder"])
def test_a_reranker_orders_only_the_top(tmp_path, embedder, scorer, first):
    path = embedder if first == "embedder" else first
    results = run(
        tmp_path, path, {"name": "two", "path": path, "rerank": {"path": scorer, "depth": 5}}
    )
    model, before, after = CrossEncoder(scorer), rankings(results, 0), rankings(results, 1)
    assert before != after
    for query, old, new in zip(QUESTIONS, before, after, strict=True):
        assert (sorted(new[:5]), new[5:]) == (sorted(old[:5]), old[5:])
        scores = model.predict([(query, ARTICLES[article]) for article in new[:5]]) if new else []
        assert (np.diff(scores) < 1e-5).all()
    assert raybench.load_results(raybench.Job(**results.plan.job), tmp_path) == results.rows()


def small_collection(folder, queries):
    (folder / "docs.csv").write_text("id,text\na,Zorblax is running\nb,The weather\n")
    (folder / "queries.csv").write_text("text,document\n" + "".join(f"{q},a\n" for q in queries))
    return HELP | {"corpus": str(folder / "docs.csv"), "test": str(folder / "queries.csv")}


def test_bm25_stems_and_the_spell_checker_knows_the_corpus(tmp_path):
    dataset = small_collection(tmp_path, ["runs", "zorblex", "the", ""])
    with (tmp_path / "docs.csv").open("a") as file:
        file.write("c,Zorblax is here\nd,Zorblax is gone\n")
    results = run(tmp_path / "store", "bm25", dataset=dataset, defenses=["none", "spellcheck"])
    assert rankings(results, 0) == [["a"], [], [], []]
    assert list(map(sorted, rankings(results, 1))) == [["a"], ["a", "c", "d"], [], []]


@pytest.mark.parametrize(("edited", "absent"), [("docs", "queries"), ("queries", "docs")])
def test_results_need_no_absent_file_and_notice_an_edited_one(tmp_path, edited, absent):
    job = raybench.Job(**job_keys(["bm25"], [0], small_collection(tmp_path, ["runs"])))
    rows = run_here(job, tmp_path / "store").rows()
    (tmp_path / f"{absent}.csv").unlink()
    assert raybench.load_results(job, tmp_path / "store") == rows
    with (tmp_path / f"{edited}.csv").open("a") as file:
        file.write("c,b\n")
    assert rows != raybench.load_results(job, tmp_path / "store") == []


def test_the_report_shows_queries_whose_document_left_the_top_ten(tmp_path):
    page = Pages(run(tmp_path, "bm25", levels=(0, 20))).html()
    assert "lost every relevant document from the top ten" in page
    assert "at rank 1" in page
    assert "nothing found" in page


def test_a_function_needs_no_corpus():
    data = [{"question": "first", "doc_id": 1}, {"question": "second", "doc_id": 2}]
    audit = raybench.audit(
        lambda texts: [[1, 1, "2"]] * len(texts), data, task="retrieval", levels=[0]
    )
    assert {row["metric"]: row["value"] for row in audit.rows}["mrr_at_10"] == (1 + 1 / 2) / 2
    with pytest.raises(AnswerError, match="a list of document ids"):
        raybench.audit(lambda texts: ["1"] * len(texts), data, task="retrieval")


def test_pairs_are_compared_by_cosine(embedder, capsys):
    with (DATA / "similarity-test.tsv").open() as file:
        first, second, gold = zip(*list(csv.reader(file, delimiter="\t"))[1:], strict=True)
    data = pa.table({"text": first, "text_pair": second, "label": [1000 * float(g) for g in gold]})
    model = SentenceTransformer(embedder)
    cosines = torch.cosine_similarity(
        *(torch.tensor(model.encode(list(t))) for t in (first, second))
    )
    rows = raybench.audit(embedder, data, task="regression", levels=[0]).rows
    found = {row["metric"]: row["value"] for row in rows}
    assert found["spearman"] == pytest.approx(spearmanr(cosines, data["label"]).statistic, abs=0.02)
    assert "collapsed" not in capsys.readouterr().err


def test_models_in_the_wrong_place_are_refused(tmp_path, embedder, scorer):
    for model, dataset, message in (
        (scorer, HELP, "no embedding model.*`rerank`"),
        ({"path": "bm25", "rerank": embedder}, HELP, "would rerank at random"),
        ("bm25", INTENTS, "only `retrieval`"),
        ("bm25", HELP | {"corpus": None}, "Give the data set a `corpus`"),
        ({"path": "bm25", "query_prefix": "q"}, HELP, "takes no prefix"),
    ):
        with pytest.raises(raybench.InputError, match=message):
            run(tmp_path, model, dataset=dataset)


def test_a_checkpoint_that_lacks_a_layer_is_refused(tmp_path, embedder):
    folder = shutil.copytree(embedder, tmp_path / "model")
    weights = load_file(embedder + "/model.safetensors")
    save_file(
        {k: v for k, v in weights.items() if "layer.1" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(raybench.InputError, match=r"no trained weights for encoder\.layer\.1"):
        run(tmp_path / "store", str(folder))


def test_a_change_of_pooling_is_a_new_model(tmp_path, embedder):
    folder = shutil.copytree(embedder, tmp_path / "model")
    before = rankings(run(tmp_path / "store", str(folder)))
    settings = folder / "1_Pooling/config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"pooling_mode": "mean"}))
    assert rankings(run(tmp_path / "store", str(folder))) != before


def test_bm25_matches_mteb_on_nfcorpus(tmp_path, real_data, monkeypatch):
    monkeypatch.undo()
    files = {"corpus": "corpus.jsonl.gz", "test": "queries.jsonl", "qrels": "qrels/test.tsv"}
    dataset = HELP | {key: str(real_data / "nfcorpus" / name) for key, name in files.items()}
    row = run(tmp_path, "bm25", dataset=dataset).rows()[0]
    assert (row["n"], row["value"]) == (323, pytest.approx(0.321, abs=0.01))
