"""LoRA beside full fine-tuning: scores, time, memory and stored bytes. It takes about 15 minutes.

python -m benchmarks.lora --data FOLDER [--only PART ...]
"""

import json
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import torch
from transformers import LlamaConfig

from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from raybench import Job
from raybench._store import Store
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.lora import Lora
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.tokenising import load_codec, write_features
from raybench._systems.pretrained import files
from raybench._training.loop import Training
from raybench._training.recipe import WORKER_ENVIRONMENT, Recipe, Settings

SMOL, MINILM = "HuggingFaceTB/SmolLM2-135M", "sentence-transformers/paraphrase-MiniLM-L3-v2"
RANK, ROWS = 16, 1000


def fit(dataset: dict[str, Any], model: str, training: dict[str, Any]) -> str:
    """The time is that of the whole run, with its loading and testing."""
    benchmark = {"dataset": {"task": "classification", **dataset}, "models": [model]}
    job = Job(noise={"levels": [0]}, protocols=["clean"], training=training, benchmarks=[benchmark])
    with TemporaryDirectory() as store:
        started = time.process_time()
        results = run_here(job, Store(store))
        seconds, [result] = time.process_time() - started, results.all
        stored = sum(path.stat().st_size for path in Path(store, result.fit.path).iterdir())
    rate = results.plan.fits[result.cell.fit].parameters["learning_rate"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    scores = result.score.record
    return (
        f"{dataset['name']}, {model}, {training}, rate {rate:g}: "
        f"accuracy {scores['accuracy']:.3f}, macro F1 {scores['f1']:.3f}, "
        f"{seconds:.0f} s of CPU, peak {peak / 1e9:.2f} GB, stored {stored / 1e6:.1f} MB"
    )


def compare(data: Path, training: dict[str, Any]) -> None:
    """The rates are the defaults for these rows. A new process gives each fit's own peak memory."""
    training = {"epochs": 2, "batch_size": 16, **training}
    trec = {split: str(data / f"speech/trec6-{split}.jsonl") for split in ("train", "test")}
    trec |= {"name": "trec", "columns": {"text": "clean"}, "limit": {"train": ROWS}}
    os.environ |= WORKER_ENVIRONMENT
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        print(process.submit(fit, trec, SMOL, training).result(), flush=True)


def rates(data: Path) -> None:
    """Rates around the default, on other data than `compare` uses."""
    sst2 = {
        "name": "sst2",
        "train": str(data / "sst2/train.tsv"),
        "test": str(data / "sst2/dev.tsv"),
    }
    atis = {"name": "atis", "columns": {"text": "clean"}}
    atis |= {"train": str(data / "speech/atis-train.jsonl")}
    atis |= {"test": str(data / "speech/atis-valid.jsonl")}
    for dataset, model, rows, epochs, tried in [
        (sst2, MINILM, ROWS, 4, [2e-4, 1e-3, 3e-3]),
        (atis, SMOL, 400, 1, [1e-4, 5e-4, 2e-3]),
    ]:
        for rate in tried:
            training = {"lora": RANK, "epochs": epochs, "batch_size": 16, "learning_rate": rate}
            limit = {"limit": {"train": rows, "test": 400}}
            print(fit(dataset | limit, model, training), flush=True)


def expected_bytes(config: Any, tokens: int, *, recomputed: bool) -> int:
    """The peak of a step on one input, for a model of Llama's design in bf16."""
    width, inner, layers = config.hidden_size, config.intermediate_size, config.num_hidden_layers
    keys = config.num_key_value_heads * config.head_dim
    shapes = [(width, width)] * 2 + [(width, keys)] * 2 + [(width, inner)] * 3
    frozen = 2 * layers * sum(rows * columns for rows, columns in shapes)
    embeddings = 4 * config.vocab_size * width
    # Each weight has a gradient and Adam's two moments, all in fp32.
    adapter = 16 * RANK * layers * sum(rows + columns for rows, columns in shapes)
    # What one layer keeps of one token for the backward pass. When they are recomputed, each layer
    # keeps only its input, and the one that is running has its activations and their gradients.
    kept = 28 * width + 8 * inner
    token = 4 * width * layers + 2 * kept if recomputed else layers * kept
    return frozen + embeddings + adapter + tokens * token


def measured_bytes(
    folder: Path, tokens: int, scratch: Path, *, recomputed: bool
) -> tuple[Any, int]:
    """The config, and the most bytes of tensors at once in two steps on a GPU's path."""
    settings = Settings(tokens, precision="bf16")
    codec = load_codec(folder, "class", ("a", "b"), settings)
    examples = pa.table({"text": ["word " * tokens], "label": ["a"]})
    features = write_features(scratch / "features", [examples], HEADS["classification"], codec)
    lora = Lora(RANK, folder, SMOL)
    model = Model.load(folder, "class", codec, settings, seed=0, lora=lora, as_gpu=True)
    if recomputed:
        model.recompute_activations()
    with torch.profiler.profile(profile_memory=True) as profile:
        list(Training(model, features, Recipe(epochs=2), seed=0))
    profile.export_chrome_trace(str(trace := scratch / "trace.json"))
    events = json.loads(trace.read_text())["traceEvents"]
    totals = [event["args"]["Total Allocated"] for event in events if event["name"] == "[memory]"]
    weights = sum(weight.nbytes for weight in model.network.parameters())
    return model.network.config, weights + max(totals) - totals[0]


def memory() -> None:
    folder = files.download(SMOL, *files.latest(SMOL))
    for recomputed in False, True:
        how = "recomputed" if recomputed else "kept"
        for tokens in 512, 1024:
            with TemporaryDirectory() as scratch:
                config, found = measured_bytes(folder, tokens, Path(scratch), recomputed=recomputed)
            expected = expected_bytes(config, tokens, recomputed=recomputed)
            sizes = f"{expected / 1e9:.2f} GB expected, {found / 1e9:.2f} GB measured"
            print(f"{SMOL}, {tokens} tokens, {how}: {sizes}", flush=True)
        for tokens in 512, 4096:
            # Its defaults are the sizes of Llama 2 7B.
            expected = expected_bytes(LlamaConfig(), tokens, recomputed=recomputed)
            print(f"Llama 2 7B, {tokens} tokens, {how}: {expected / 1e9:.1f} GB expected")


def main() -> None:
    parser = data_parser(__doc__)
    parts = {
        "rates": rates,
        "full": lambda data: compare(data, {"learning_rate": 5e-5}),
        "lora": lambda data: compare(data, {"learning_rate": 5e-4, "lora": RANK}),
        "memory": lambda data: memory(),
    }
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.data)


if __name__ == "__main__":
    main()
