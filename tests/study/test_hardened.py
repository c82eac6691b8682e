"""The `hardened` protocol, from a job to its stored results."""

import csv
import json
import re
from pathlib import Path

import pyarrow as pa
import pytest
import torch
from sentence_transformers import SentenceTransformer

import raybench
from raybench._report.verdict import verdicts
from raybench._store import Store
from raybench._study.preparing import prepare
from tests.collections import ARTICLES, HELP, QUESTIONS, save_embedder
from tests.studies import INTENTS, job_keys, run_here
from tests.tiny_models import save_tiny_model
from tests.typists import save_sloppy_profile

pytestmark = pytest.mark.long

TRAINING = {"epochs": 3, "learning_rate": 1e-3, "batch_size": 16, "precision": "fp32"}


def job(model, levels=(0, 20), **keys):
    keys = {"protocols": ["hardened"], "training": TRAINING} | keys
    return raybench.Job(**job_keys(model, levels, **keys))


def texts(store, shard):
    return store.examples(shard)["text"].to_pylist()


def the_hardened_fit(plan):
    [fit] = (fit for fit in plan.fits.values() if fit.hardening)
    return fit


@pytest.mark.parametrize("kind", ["typing", "learned"])
def test_every_epoch_has_new_typos_of_the_jobs_kind(tmp_path, tiny_bert, kind):
    noise = {"kind": kind, "levels": [0, 5]}
    if kind == "learned":
        noise["profile"] = str(save_sloppy_profile(tmp_path))
    results = run_here(job(tiny_bert, noise=noise), tmp_path / "store")
    fit = the_hardened_fit(results.plan)
    assert {results.plan.shards[key].typos.noise["kind"] for key in fit.hardening.shards} == {kind}
    copies = list(zip(*(texts(results.store, key) for key in fit.training_shards), strict=True))
    assert len(copies[0]) == 1 + TRAINING["epochs"]
    assert sum(len(set(versions)) == len(versions) for versions in copies) > len(copies) / 4
    assert {(row["protocol"], row["train_level"]) for row in results.rows()} == {("hardened", None)}


def test_another_level_needs_no_new_fit_and_another_seed_does(tmp_path, tiny_bert):
    def fits(**keys):
        return set(prepare(job(tiny_bert, **keys), Store(tmp_path))[0].fits)

    assert fits(levels=[0, 1, 50]) == fits() != fits(seeds=[1])


def test_a_fine_tuned_model_is_hardened_from_its_own_head(tmp_path):
    labels = sorted(
        {row["label"] for row in csv.DictReader(Path(INTENTS["train"]).read_text().splitlines())}
    )
    folder = save_tiny_model(
        tmp_path / "own", head="class", labels=labels[::-1], initializer_range=0.3
    )
    models = [{"name": "shipped", "path": str(folder), "finetune": False}, {"path": str(folder)}]
    gentle = TRAINING | {"learning_rate": 1e-9}
    results = run_here(job(models, levels=[0], training=gentle), tmp_path / "store")
    assert [result.cell.protocol for result in results.all] == ["clean", "hardened"]
    shipped, hardened = (results.store.table(result.prediction) for result in results.all)
    assert hardened["confidence"].to_pylist() == pytest.approx(
        shipped["confidence"].to_pylist(), abs=1e-3
    )
    assert hardened["prediction"] == shipped["prediction"]


@pytest.fixture(scope="module")
def retrieval(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrieval")
    (own := folder / "own.txt").write_text(f"a query of my own\n{QUESTIONS[0].upper()}\n")
    dataset = HELP | {"train": str(own), "limit": {"train": 300}}
    words = re.findall("[a-z]+", " ".join(ARTICLES.values()).lower())
    models = [{"name": "dense", "path": save_embedder(folder, words)}, "bm25"]
    keys = {"dataset": dataset, "protocols": ["matched", "hardened"]}
    return run_here(job(models, **keys), folder / "store")


def test_only_an_embedding_model_is_hardened_and_it_is_no_rival_of_itself(retrieval):
    setups = dict.fromkeys((result.cell.model, result.cell.protocol) for result in retrieval.all)
    assert list(setups) == [("dense", "clean"), ("dense", "hardened"), ("bm25", "clean")]
    [verdict] = verdicts(retrieval, None)
    assert sorted(standing.curve.name.model for standing in verdict.decision.ranking.standings) == [
        "bm25",
        "dense",
    ]


def test_it_trains_on_the_corpus_and_other_queries_but_no_tested_one(retrieval):
    own, *phrases = texts(retrieval.store, the_hardened_fit(retrieval.plan).train)
    assert (own, len(phrases)) == ("a query of my own", 299)
    corpus = " ".join(" ".join(ARTICLES.values()).split())
    assert all(phrase in corpus for phrase in phrases)


def test_the_queries_that_have_no_judgement_are_trained_on(tmp_path):
    rows = [{"_id": at, "text": text} for at, text in enumerate(["tested", "spare", "Tested"])]
    (queries := tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (qrels := tmp_path / "qrels.tsv").write_text(f"0 0 {next(iter(ARTICLES))} 1\n")
    dataset = HELP | {"test": str(queries), "qrels": str(qrels), "limit": {"train": 1}}
    plan, *_ = prepare(
        job(save_embedder(tmp_path), dataset=dataset), store := Store(tmp_path / "s")
    )
    assert texts(store, the_hardened_fit(plan).train) == ["spare"]


def test_noisy_queries_land_nearer_and_the_index_is_the_originals(retrieval):
    store, fit = retrieval.store, the_hardened_fit(retrieval.plan)
    result = next(result for result in retrieval.all if result.cell.protocol == "hardened")
    original = SentenceTransformer(fit.system.about.source)
    hardened = SentenceTransformer(store.files.locate(result.fit.path))
    clean = texts(store, fit.train)
    noisy, targets = raybench.add_noise(clean, 20, seed=7), original.encode_query(clean)
    before, after = (((m.encode_query(noisy) - targets) ** 2).sum() for m in (original, hardened))
    assert after < 0.7 * before
    pairs = zip(original.named_parameters(), hardened.parameters(), strict=True)
    changed = [name for (name, old), new in pairs if not torch.equal(old, new[: len(old)])]
    assert [name.split(".")[-2] for name in changed] == ["word_embeddings"]

    assert len({name.partition("/")[0] for name in store.files.sizes("embeddings")}) == 1
    documents = original.encode_document(list(ARTICLES.values()))
    best = torch.argmax(hardened.similarity(hardened.encode_query(QUESTIONS), documents), 1)
    found = [ranking[0] for ranking in store.table(result.prediction)["prediction"].to_pylist()]
    assert found == pa.array(list(ARTICLES)).take(best.numpy()).to_pylist()
