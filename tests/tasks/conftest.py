from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from raybench._data import Source, ingest
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.base import Codec
from raybench._systems.pretrained.architectures import tokenizer_options

TOKENIZERS = {
    "wordpiece": "google-bert/bert-base-cased",
    "bpe": "FacebookAI/roberta-base",
    "sentencepiece": "albert/albert-base-v2",
    "t5": "google-t5/t5-small",
}


@cache
def load_tokenizer(family, **options):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(TOKENIZERS[family], **options)


@pytest.fixture(params=["wordpiece", "bpe", "sentencepiece"])
def family(request):
    return request.param


@pytest.fixture(scope="session")
def codec_for():
    def build(task, family="wordpiece", max_length=64, **settings):
        return Codec(
            load_tokenizer(family, **tokenizer_options(HEADS[task.name].name)),
            max_length,
            **settings,
        )

    return build


@pytest.fixture(scope="session")
def bundled():
    return Path(__file__).parents[2] / "jobs/data"


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """A test file's examples and labels, as a run reads them."""

    @cache
    def read(task, path, limit=None):
        folder = tmp_path_factory.mktemp("data")
        source = Source("data", task.columns, test=path, test_limit=limit, with_train=False)
        labels = ingest(source, folder).test.labels
        return pq.read_table(folder / "test"), labels

    return read


@pytest.fixture(scope="session")
def echo():
    """The predictions of a model whose outputs are exactly the targets that it is given."""

    def logits(task, feature, codec):
        target = np.array(feature["target"])
        if HEADS[task.name].name == "span":
            return np.equal.outer(np.arange(len(feature["input_ids"])), target).astype(float)
        return np.equal.outer(target, np.arange(len(codec.labels))).astype(float)

    def predict(task, examples, codec):
        outputs = (
            [(feature, logits(task, feature, codec)) for feature in encoded.features]
            for encoded in HEADS[task.name].encode(examples.to_pylist(), codec)
        )
        gold = {"gold": examples[task.columns.target.name]}
        return pa.table(gold | HEADS[task.name].decode(task.inputs(examples), outputs, codec))

    return predict


@pytest.fixture(scope="session")
def score():
    def score(task, gold, prediction):
        return task.score(task.tally(pa.table({"gold": gold, "prediction": prediction})))

    return score
