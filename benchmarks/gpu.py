"""Every GPU test and benchmark: training, prediction, generation and embedding, on one card.

The models are random and the text is synthetic, so this needs no network, and no library but
torch, transformers, Accelerate and pyarrow, with pytest for the tests.

python -m benchmarks.gpu [--tiny] [-o gpu.json]
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers

from benchmarks import inference
from benchmarks.contenders import Workload
from benchmarks.contest import FITS_HEADER, PREDICTION_HEADER, contest
from raybench._systems.encoder.heads import HEADS
from raybench._tasks import TASKS
from raybench._training.recipe import Settings

ROWS, BATCH_SIZE = 1_600, 32
#: They run on the GPU where there is one.
TESTS = ["tests/training/test_gpu.py", "tests/systems/llm/test_network.py"]
#: Each is one token.
WORDS = [f"w{number}" for number in range(30_000)]
#: The median number of tokens in a text: about those of noisy SST-2 and IMDB.
SHORT, LONG = 16, 300
TINY_BERT = {"hidden_size": 96, "intermediate_size": 24, "num_hidden_layers": 2}
TINY_T5 = {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_heads": 1, "num_layers": 1}


def save_bert(folder: Path, words: list[str], **sizes: int) -> Path:
    """As large as bert-base, unless `sizes` say otherwise."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)
    config = transformers.BertConfig(vocab_size=len(tokenizer), **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def save_t5(folder: Path, words: list[str], **sizes: int) -> Path:
    """As large as t5-small, unless `sizes` say otherwise."""
    vocabulary = ["<pad>", "</s>", "<unk>", "▁summarize:", *(f"▁{word}" for word in words)]
    tokenizer = transformers.T5Tokenizer([(piece, -1.0) for piece in vocabulary], extra_ids=0)
    tokenizer.save_pretrained(folder)
    config = transformers.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def synthetic(words: list[str], rows: int, median: int) -> pa.Table:
    """Texts whose lengths are log-normal, as those of real ones roughly are."""
    generator = np.random.default_rng(0)
    lengths = np.ceil(generator.lognormal(np.log(median), 0.7, rows)).astype(int)
    picks = (generator.integers(len(words), size=length) for length in lengths)
    texts = [" ".join(words[at] for at in pick) for pick in picks]
    labels = generator.choice(["a", "b"], rows)
    summaries = [[" ".join(text.split()[::4])] for text in texts]
    return pa.table({"row": range(rows), "text": texts, "label": labels, "summary": summaries})


def run_tests(tiny: bool) -> dict[str, Any]:
    """Without tests/conftest.py, which needs more libraries."""
    outcomes = {}
    for file in TESTS:
        command = [sys.executable, "-m", "pytest", "-q", f"--confcutdir={Path(file).parent}", file]
        command += ["-k", "gpu"] if tiny else []
        done = subprocess.run(
            command, cwd=Path(__file__).parents[1], capture_output=True, text=True
        )
        outcomes[file] = {
            "passed": not done.returncode,
            "output": (done.stdout + done.stderr)[-4000:],
        }
    return outcomes


def as_records(header: str, rows: Iterable[str]) -> list[dict[str, str]]:
    """From the lines of a Markdown table."""
    names, *cells = (
        [one.strip() for one in line.split("|")[1:-1]] for line in (header.split("\n")[0], *rows)
    )
    return [dict(zip(names, row, strict=True)) for row in cells]


def benchmarks(folder: Path, *, tiny: bool, gpu: bool) -> Iterator[tuple[str, Any]]:
    words, rows = (WORDS[:100], 40) if tiny else (WORDS, ROWS)
    settings = Settings(64, 8) if tiny else Settings(512, 128)

    def workload(model: Path, task: str, rows: int, median: int) -> Workload:
        examples, scratch = synthetic(words, rows, median), Path(mkdtemp(dir=folder))
        labels = HEADS[task].new_labels(["a", "b"])
        return Workload(model, TASKS[task], examples, labels, settings, BATCH_SIZE, scratch, gpu)

    bert = save_bert(folder / "bert", words, **TINY_BERT if tiny else {})
    t5 = save_t5(folder / "t5", words, **TINY_T5 if tiny else {})
    texts = synthetic(words, rows * 4, 4 * SHORT)["text"].to_pylist()
    yield "embedding", inference.embedding(bert, texts, gpu=gpu)
    yield "generation", inference.generation(texts[: rows // 4], bert, tiny=tiny, gpu=gpu)
    encoders = {
        "short-bert": workload(bert, "classification", rows, SHORT),
        "long-bert": workload(bert, "classification", rows, LONG),
    }
    with contest() as timing:
        work = encoders | {"long-t5": workload(t5, "summarization", rows // 8, LONG)}
        yield "training", as_records(FITS_HEADER, starmap(timing.fit, work.items()))
        work = encoders | {"long-t5": workload(t5, "summarization", rows // 20, LONG)}
        yield "prediction", as_records(PREDICTION_HEADER, starmap(timing.prediction, work.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="check the script, even on a CPU")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu.json"))
    options, gpu, started = parser.parse_args(), torch.cuda.is_available(), time.monotonic()
    if not gpu and not options.tiny:
        parser.error("torch finds no GPU. Pass --tiny to check the script on the CPU.")
    transformers.logging.disable_progress_bar()
    found: dict[str, Any] = {
        "device": torch.cuda.get_device_name() if gpu else "CPU",
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
    }
    with TemporaryDirectory() as scratch:
        tests = [("tests", run_tests(options.tiny))]
        for name, figures in chain(tests, benchmarks(Path(scratch), tiny=options.tiny, gpu=gpu)):
            # Written after each part, so that a run which is cut off keeps what it has.
            found |= {name: figures, "seconds": round(time.monotonic() - started)}
            options.output.write_text(json.dumps(found, indent=2))
            print(name, json.dumps(figures, indent=2), flush=True)
    sys.exit(not all(one["passed"] for one in found["tests"].values()))


if __name__ == "__main__":
    main()
