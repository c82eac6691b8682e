"""Retrievers that are not a plain dense model are scored as their own library does, or refused."""

import shutil

import pytest
import sentence_transformers as st
import torch
import transformers
from sentence_transformers.sentence_transformer import modules

import raybench
from tests.collections import ARTICLES, HELP, QUESTIONS
from tests.studies import job_keys, run_here
from tests.tiny_models import WIDTH, save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long


def best_documents(path, **keys):
    job = raybench.Job(**job_keys([{"path": str(path), **keys}], [0], HELP))
    results = run_here(job, path.parent / "store")
    return [
        found[0]
        for found in results.store.table(results.all[0].prediction)["prediction"].to_pylist()
    ]


def by_the_library(path, query=None, document=None):
    model = st.SentenceTransformer(str(path))
    queries = model.encode_query(QUESTIONS, prompt=query)
    similarities = model.similarity(
        queries, model.encode_document([*ARTICLES.values()], prompt=document)
    )
    return [list(ARTICLES)[at] for at in similarities.argmax(1)]


def pooled(base):
    return [modules.Transformer(str(base), max_seq_length=64), modules.Pooling(WIDTH)]


@pytest.fixture
def base(tmp_path):
    torch.manual_seed(0)
    return save_tiny_model(tmp_path / "base", initializer_range=0.2)


@pytest.mark.parametrize("kind", ["router", "router on top", "chat template"])
def test_an_embedder_gives_what_its_library_gives(tmp_path, base, kind):
    if kind == "router":
        layers = [
            modules.Router.for_query_document(
                pooled(base), [*pooled(base), modules.Dense(WIDTH, WIDTH)]
            )
        ]
    elif kind == "router on top":
        ends = ([modules.Dense(WIDTH, 16)] for _ in range(2))
        layers = [*pooled(base), modules.Router.for_query_document(*ends)]
    else:
        decoder = save_tiny_decoder(tmp_path / "decoder", chat=True)
        transformers.AutoTokenizer.from_pretrained(decoder, pad_token="</s>").save_pretrained(
            decoder
        )
        layers = pooled(decoder)
    st.SentenceTransformer(modules=layers).save(str(folder := tmp_path / "saved"))
    assert best_documents(folder) == by_the_library(folder)


def test_e5_gets_its_prefixes_unless_the_job_gives_others(tmp_path, base):
    st.SentenceTransformer(modules=pooled(base)).save(str(folder := tmp_path / "e5-small-v2"))
    assert best_documents(folder) == by_the_library(folder, "query: ", "passage: ")
    assert best_documents(folder, query_prefix="", document_prefix="") == by_the_library(folder)
    assert by_the_library(folder) != by_the_library(folder, "query: ", "passage: ")


@pytest.mark.parametrize("kind", ["sparse", "bare splade", "multi-vector", "stanford"])
def test_splade_and_colbert_are_refused(tmp_path, base, kind):
    transformers.AutoModelForMaskedLM.from_pretrained(base).save_pretrained(base)
    folder = tmp_path / ("splade-v3" if kind == "bare splade" else "saved")
    if kind in ("sparse", "multi-vector"):
        (st.SparseEncoder if kind == "sparse" else st.MultiVectorEncoder)(str(base)).save(
            str(folder)
        )
    else:
        config = shutil.copytree(base, folder) / "config.json"
        if kind == "stanford":
            config.write_text(config.read_text().replace("BertForMaskedLM", "HF_ColBERT"))
    with pytest.raises(raybench.InputError, match=r"such as (SPLADE|ColBERT).*write a function"):
        best_documents(folder)
