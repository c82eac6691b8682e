"""What retrieval costs: embedding against sentence-transformers, and searching many vectors."""

from collections.abc import Iterator

from benchmarks.real_pairs import records
from benchmarks.speed.timing import MINILM, Bench, Figure, downloaded
from raybench._systems.pretrained.files import MODULES

ENCODE = """
import json, sys
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1]).encode([json.loads(line)["text"] for line in open("corpus.jsonl")])
"""
#: Made-up vectors are written to a store, and searched as a trial does it.
SEARCH = """
import sys, time
import numpy as np, pyarrow as pa, torch
from sentence_transformers.util import cos_sim
from raybench._store import Store
from raybench._systems.retrieval.dense import nearest

store, random, width, rows = Store("store").for_writing(), np.random.default_rng(0), 384, 2000
names = [f"{part}.parquet" for part in range(int(sys.argv[1]) // rows)]
for name in names:
    vectors = pa.FixedSizeListArray.from_arrays(random.random(rows * width, "float32"), width)
    ids = [f"{name}-{row}" for row in range(rows)]
    store.save_embeddings("made-up", name, pa.table({"id": ids, "vector": vectors}))
started = time.monotonic()
parts = (store.embeddings("made-up", name) for name in names)
nearest(torch.rand(1000, width), parts, cos_sim, 100)
print(time.monotonic() - started)
"""


def embedding(bench: Bench) -> Iterator[Figure]:
    """Each passage is two sentences of an abstract, and each query a paper's summary.

    raybench's time is that of the whole run, which also searches, scores and writes to MLflow.
    """
    papers = records(bench.data / "scitldr/train.jsonl")
    pairs = (" ".join(paper["source"][at : at + 2]) for at in range(0, 12, 2) for paper in papers)
    passages = list(dict.fromkeys(filter(None, pairs)))[: bench.size(7399)]
    bench.write("corpus.jsonl", ({"id": at, "text": text} for at, text in enumerate(passages)))
    queries = ({"text": paper["target"][0], "document": at} for at, paper in enumerate(papers[:50]))
    bench.write("test.jsonl", queries)
    files = {"corpus": "corpus.jsonl", "test": "test.jsonl"}
    benchmark = {"dataset": {"name": "passages", "task": "retrieval"} | files, "models": [MINILM]}
    job = {"noise": {"levels": [0]}, "training": {"precision": "fp32"}, "benchmarks": [benchmark]}
    bench.write("job.yaml", [job])
    weights = downloaded(MINILM, MODULES)
    ours, theirs = bench.raybench("run", "job.yaml"), bench.python("-c", ENCODE, weights)
    work = f"Embedding {len(passages):,} passages, with start-up: MiniLM-L6"
    yield Figure(work, ours.seconds, "In fp32", "A sentence-transformers script", theirs.seconds)


def vectors(bench: Bench) -> Iterator[Figure]:
    timed = bench.python("-c", SEARCH, count := bench.size(10**6))
    yield Figure(f"1,000 queries over {count:,} vectors", float(timed.printed), timed.memory)
