"""What retrieval costs: more levels, embedding against sentence-transformers, and memory.

python -m benchmarks.search --data FOLDER
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.options import data_parser
from benchmarks.study import MODEL, timed
from raybench._systems.pretrained import files

FILES = {"corpus": "corpus.jsonl.gz", "test": "queries.jsonl", "qrels": "qrels/test.tsv"}
ENCODE = """
import gzip, json, sys
from sentence_transformers import SentenceTransformer
rows = map(json.loads, gzip.open(sys.argv[2]))
SentenceTransformer(sys.argv[1]).encode([f"{row['title']} {row['text']}" for row in rows])
"""
#: A million vectors are written to a store, and searched as a trial does it.
MILLION = """
import resource, time
import numpy as np, pyarrow as pa, torch
from sentence_transformers.util import cos_sim
from raybench._store import Store
from raybench._systems.retrieval.dense import nearest

store, random, width, rows = Store("million"), np.random.default_rng(0), 384, 2000
names = [f"{part}.parquet" for part in range(10**6 // rows)]
for name in names:
    vectors = pa.FixedSizeListArray.from_arrays(random.random(rows * width, "float32"), width)
    ids = [f"{name}-{row}" for row in range(rows)]
    store.save_embeddings("made-up", name, pa.table({"id": ids, "vector": vectors}))
started = time.monotonic()
parts = (store.embeddings("made-up", name) for name in names)
nearest(torch.rand(1000, width), parts, cos_sim, 100)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"1,000 queries over a million vectors: {time.monotonic() - started:.0f} s, {peak:.2f} GB")
"""


def study(data: Path, folder: Path, levels: list[int]) -> tuple[float, float]:
    """The seconds of a whole run, and of those from the corpus's shard to its last embedding."""
    dataset = {key: str(data / name) for key, name in FILES.items()}
    benchmark = {"dataset": dataset | {"name": "nfcorpus", "task": "retrieval"}, "models": [MODEL]}
    job = {"noise": {"kind": "typing", "levels": levels}, "training": {"precision": "fp32"}}
    (folder / "job.yaml").write_text(yaml.safe_dump(job | {"benchmarks": [benchmark]}))
    store = folder / f"store-{len(levels)}"
    seconds, _ = timed("-m", "raybench", "run", "job.yaml", "--store", store, cwd=folder)
    [manifest] = store.glob("shards/corpus*/*/manifest.json")
    last = max(path.stat().st_mtime for path in store.glob("embeddings/*/*"))
    return seconds, last - json.loads(manifest.read_text())["published"]


def main() -> None:
    data = data_parser(__doc__).parse_args().data / "nfcorpus"
    # Neither contender pays for the download.
    model = files.download(MODEL, *files.latest(MODEL, files.MODULES))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (one, ours), (six, _) = (study(data, folder, k) for k in ([0], [0, 2, 5, 10, 15, 20]))
        print(f"One level: {one:.0f} s. Six levels: {six:.0f} s, or {six / one:.2f} times as long.")
        theirs, _ = timed("-c", ENCODE, model, data / FILES["corpus"], cwd=folder)
        print(
            f"Embedding, with Ray's start-up: {ours:.0f} s. A script with `encode`: {theirs:.0f} s."
        )
        sys.stdout.write(timed("-c", MILLION, cwd=folder)[1])


if __name__ == "__main__":
    main()
