"""What retrieval costs: embedding against sentence-transformers, and searching many vectors.

python -m benchmarks.search --data FOLDER
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.options import data_parser
from benchmarks.real_pairs import records
from benchmarks.study import MODEL, timed
from raybench._systems.pretrained import files

#: At most. SciTLDR gives 7,399.
PASSAGES = 7600
ENCODE = """
import json, sys, time
from sentence_transformers import SentenceTransformer
model, started = SentenceTransformer(sys.argv[1]), time.monotonic()
model.encode([json.loads(line)["text"] for line in open("corpus.jsonl")])
print(time.monotonic() - started)
"""
EMBED = """
import json, sys, time
from pathlib import Path
from raybench._systems.retrieval.networks import Embedder
from raybench._systems.worker import Worker
model, started = Embedder(Path(sys.argv[1]), "fp32", Worker(None, Path())), time.monotonic()
model.documents([json.loads(line)["text"] for line in open("corpus.jsonl")], None)
print(time.monotonic() - started)
"""
#: A million vectors are written to a store, and searched as a trial does it.
MILLION = """
import resource, time
import numpy as np, pyarrow as pa, torch
from sentence_transformers.util import cos_sim
from raybench._store import Store
from raybench._systems.retrieval.dense import nearest

store, random, width, rows = Store("million").for_writing(), np.random.default_rng(0), 384, 2000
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


def write_job(data: Path, folder: Path) -> None:
    """Each passage is two sentences of an abstract, and each query a paper's summary."""
    papers = records(data / "scitldr/train.jsonl")
    pairs = (" ".join(one["source"][at : at + 2]) for at in range(0, 12, 2) for one in papers)
    passages = list(dict.fromkeys(filter(None, pairs)))[:PASSAGES]
    files = {
        "corpus": [{"id": at, "text": text} for at, text in enumerate(passages)],
        "test": [{"text": one["target"][0], "document": at} for at, one in enumerate(papers[:50])],
    }
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    dataset = {"name": "passages", "task": "retrieval"} | {name: f"{name}.jsonl" for name in files}
    job = {"noise": {"levels": [0]}, "training": {"precision": "fp32"}}
    benchmarks = [{"dataset": dataset, "models": [MODEL]}]
    (folder / "job.yaml").write_text(yaml.safe_dump(job | {"benchmarks": benchmarks}))
    print(f"{len(passages):,} passages")


def embedding(folder: Path) -> tuple[float, float]:
    """The seconds of a whole run, and of those from its start to the last embedding."""
    started = time.time()
    seconds, _ = timed("-m", "raybench", "run", "job.yaml", "--store", "store", cwd=folder)
    return seconds, max(
        path.stat().st_mtime for path in folder.glob("store/embeddings/*/*")
    ) - started


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    # Neither contender pays for the download.
    model = files.download(MODEL, *files.latest(MODEL, files.MODULES))
    with tempfile.TemporaryDirectory() as scratch:
        write_job(data, folder := Path(scratch))
        whole, ours = embedding(folder)
        theirs, encoding = timed("-c", ENCODE, model, cwd=folder)
        print(f"With start-up: {ours:.0f} s against {theirs:.0f} s. The whole run: {whole:.0f} s.")
        _, own = timed("-c", EMBED, model, cwd=folder)
        print(f"Without: {float(own):.0f} s against {float(encoding):.0f} s.")
        sys.stdout.write(timed("-c", MILLION, cwd=folder)[1])


if __name__ == "__main__":
    main()
