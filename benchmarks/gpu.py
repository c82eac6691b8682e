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
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import torch
import transformers

from benchmarks import contenders, inference, synthetic
from benchmarks.contenders import Workload
from benchmarks.contest import FITS_HEADER, PREDICTION_HEADER, Contest, contest
from benchmarks.paper_hours import ROOT, paper_hours
from benchmarks.synthetic import LENGTHS, MODELS, WORDS, summarises
from raybench._systems.encoder.heads import HEADS
from raybench._tasks import TASKS
from raybench._training.recipe import Settings

#: They run on the GPU where there is one.
TESTS = ["tests/training/test_gpu.py", "tests/systems/llm/test_network.py"]
#: On a GPU no part starts after so long, so that the whole takes under ten minutes.
LAST_START_SECONDS = 480
#: The steps of a fit on SST-2, which decide whether raybench compiles.
REAL_STEPS = 6_315
#: The batches in the epoch whose shapes are counted.
EPOCH = 20
#: With --tiny each key is the same model as its value, and is measured only once.
TWINS = {"t5-base": "t5-small", "distilbart": "bart-base"}


def run_tests() -> dict[str, Any]:
    """Without tests/conftest.py, which needs more libraries."""
    outcomes = {}
    for file in TESTS:
        command = [sys.executable, "-m", "pytest", "-q", f"--confcutdir={Path(file).parent}", file]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        outcomes[file] = {
            "passed": not done.returncode,
            "output": (done.stdout + done.stderr)[-4000:],
        }
    return outcomes


def as_records(header: str, rows: Iterable[str]) -> list[dict[str, str]]:
    """From the lines of a Markdown table."""
    names, *cells = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in (header.split("\n")[0], *rows)
    )
    return [dict(zip(names, row, strict=True)) for row in cells]


def parts(folder: Path, timing: Contest, *, tiny: bool, gpu: bool) -> dict[str, Callable[[], Any]]:
    """The most important first."""
    words = WORDS[:100] if tiny else WORDS

    @cache
    def saved(model: str) -> Path:
        return synthetic.save_model(folder / model, model, words, tiny=tiny)

    def workload(model: str, text: str, batches: int, *, cut: bool = tiny) -> Workload:
        """With the batches of SST-2, IMDB or BillSum."""
        task = "summarization" if summarises(model) else "classification"
        size = 32 if text == "short" else 8 if summarises(model) else 16
        examples = synthetic.examples(words, batches * size, LENGTHS[text])
        settings = Settings(64, 8) if cut else Settings(512, 128)
        labels, scratch = HEADS[task].new_labels(["a", "b"]), Path(mkdtemp(dir=folder))
        return Workload(
            saved(model), TASKS[task], examples, labels, settings, size, scratch, gpu, as_gpu=True
        )

    @cache
    def step(model: str, text: str) -> dict[str, Any]:
        # Even a tiny model's counts are of texts of real lengths.
        counted = workload(model, text, EPOCH, cut=False)
        timed = workload(model, text, 2) if tiny else counted
        return timing.ours.submit(contenders.steps, counted, timed).result()

    def steps() -> list[dict[str, Any]]:
        return [
            {"model": model, "text": text} | step(TWINS.get(model, model) if tiny else model, text)
            for model in MODELS
            for text in LENGTHS
        ]

    def training() -> list[dict[str, str]]:
        batches = 2 if tiny else 50
        compiling = (None, "eager") if tiny else (REAL_STEPS, "inductor")
        rows = [timing.fit(f"{t}-bert", workload("bert", t, batches), *compiling) for t in LENGTHS]
        rows.append(timing.fit("long-t5", workload("t5-small", "long", batches // 2), None, None))
        return as_records(FITS_HEADER, rows)

    def prediction() -> list[dict[str, str]]:
        work = {f"{text}-bert": workload("bert", text, 2 if tiny else 50) for text in LENGTHS}
        work["long-t5"] = workload("t5-small", "long", 1 if tiny else 10)
        return as_records(PREDICTION_HEADER, map(timing.prediction, work, work.values()))

    texts = synthetic.examples(words, 160 if tiny else 6_400, 64)["text"].to_pylist()
    prompts = texts[: len(texts) // 16]
    return {
        "tests": run_tests,
        "steps": steps,
        "paper_hours": lambda: paper_hours(steps()),
        "training": training,
        "prediction": prediction,
        "fits_an_hour": lambda: timing.sharing(workload("bert", "short", 2 if tiny else 50)),
        "embedding": lambda: inference.embedding(saved("bert"), texts, gpu=gpu),
        "generation": lambda: inference.generation(prompts, saved("bert"), tiny=tiny, gpu=gpu),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="with tiny models, even on a CPU")
    parser.add_argument("--only", nargs="+", metavar="PART", help="some keys of the JSON file")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu.json"))
    options, gpu, started = parser.parse_args(), torch.cuda.is_available(), time.monotonic()
    if not gpu and not options.tiny:
        parser.error("torch finds no GPU. Pass --tiny to check the script on the CPU.")
    transformers.logging.disable_progress_bar()
    found: dict[str, Any] = {
        "device": torch.cuda.get_device_name() if gpu else "CPU",
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
    }
    with TemporaryDirectory() as scratch, contest() as timing:
        measures = parts(Path(scratch), timing, tiny=options.tiny, gpu=gpu)
        if unknown := set(options.only or ()) - measures.keys():
            parser.error(f"there is no part {unknown.pop()!r}. Choose from {', '.join(measures)}.")
        for name in options.only or measures:
            is_late = gpu and time.monotonic() - started > LAST_START_SECONDS
            found[name] = f"out of time: pass --only {name}" if is_late else measures[name]()
            # Written after each part, so that a run which is cut off keeps what it has.
            found["seconds"] = round(time.monotonic() - started)
            options.output.write_text(json.dumps(found, indent=2))
            print(name, json.dumps(found[name], indent=2), flush=True)
    sys.exit(not all(outcome["passed"] for outcome in found.get("tests", {}).values()))


if __name__ == "__main__":
    main()
