"""A whole study through `raybench run`, against a script that loops the common Trainer.

python -m benchmarks.study --data FOLDER
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.options import data_parser
from raybench._systems.pretrained import files

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ROWS, LEVELS = 4000, [0, 5, 10, 15, 20, 25]
RECIPE = {"epochs": 1, "learning_rate": 1e-4, "batch_size": 32, "max_length": 256}


def timed(*arguments: object, cwd: Path) -> tuple[float, str]:
    started = time.monotonic()
    command = [sys.executable, *map(str, arguments)]
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.monotonic() - started, done.stdout


def prepare(data: Path, folder: Path) -> None:
    """Both contenders get the same rows."""
    for name, file, size in ("train", "train.tsv", ROWS), ("test", "dev.tsv", None):
        rows = [line.split("\t") for line in (data / "sst2" / file).read_text().splitlines()[1:]]
        with (folder / f"{name}.csv").open("w", newline="") as out:
            csv.writer(out).writerows(
                [["text", "label"], *random.Random(0).sample(rows, size or len(rows))]
            )
    dataset = {
        "name": "reviews",
        "task": "classification",
        "train": "train.csv",
        "test": "test.csv",
    }
    job = {
        "noise": {"levels": LEVELS},
        "training": RECIPE,
        "benchmarks": [{"dataset": dataset, "models": [MODEL]}],
    }
    (folder / "job.yaml").write_text(yaml.safe_dump(job))


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as name:
        prepare(data, folder := Path(name))
        # Neither contender pays for downloading the model, or for a cold disk.
        weights = files.download(MODEL, *files.latest(MODEL))
        timed("-m", "raybench", "plan", "job.yaml", cwd=folder)
        ours, _ = timed("-m", "raybench", "run", "job.yaml", cwd=folder)
        theirs, printed = timed("-m", "benchmarks.trainer_script", weights, cwd=folder)
        _, rows = timed("-m", "raybench", "results", "job.yaml", "--format", "json", cwd=folder)
    scores = {
        "`raybench run`": (
            ours,
            [row["value"] for row in json.loads(rows) if row["metric"] == "f1"],
        ),
        "Trainer script": (theirs, json.loads(printed.splitlines()[-1])),
    }
    print("| Study | Seconds | " + " | ".join(f"F1 at {level}" for level in LEVELS) + " | Mean |")
    print("|---" + "|--:" * (len(LEVELS) + 2) + "|")
    for name, (seconds, values) in scores.items():
        cells = " | ".join(f"{value:.3f}" for value in [*values, sum(values) / len(values)])
        print(f"| {name} | {seconds:.0f} | {cells} |")
    print(f"\nraybench is {theirs / ours:.2f} times as fast.")


if __name__ == "__main__":
    main()
