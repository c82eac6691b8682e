"""How long an audit takes, start-up included: of a transformer, and of a scikit-learn pipeline.

Also the same with the spell-checker, and a `run` of a function that takes no time.

python -m benchmarks.audit_speed --data FOLDER
"""

import csv
import json
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pyarrow as pa
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.audit import SENTIMENT
from benchmarks.options import data_parser
from benchmarks.study import timed
from raybench._keys import digest_files
from raybench._noise import load_noise
from raybench._systems.pretrained import files
from raybench._systems.pretrained.loading import DTYPES, precision_for

LEVELS = (0, 2, 5, 10)


def audit(
    model: object, file: Path, column: str, metric: str, folder: Path, *options: str
) -> tuple[float, list[float]]:
    arguments = "audit", model, file, "--column", column, "--format", "json"
    arguments += "--kind", "typing", "--levels", ",".join(map(str, LEVELS)), *options
    seconds, printed = timed("-m", "raybench", *arguments, cwd=folder)
    return seconds, [row["value"] for row in json.loads(printed) if row["metric"] == metric]


def show(name: str, seconds: float, scores: list[float]) -> None:
    print(f"| {name} | {seconds:.1f} | " + " | ".join(f"{one:.4f}" for one in scores) + " |")


def as_audited(texts: list[str], level: int) -> list[str]:
    noise, rows = load_noise("typing"), np.arange(len(texts))
    edited = noise.apply(pa.array(texts), level, seed=0, split="test", field="text", rows=rows)
    return edited.texts.to_pylist()


def transformer(data: Path, folder: Path) -> None:
    rows = [line.split("\t") for line in (data / "sst2/dev.tsv").read_text().splitlines()[1:]]
    # The script gets the texts that the audit writes, and the precision that the audit chooses.
    precision = precision_for("distilbert", "auto", gpu=torch.cuda.is_available())
    given = {
        "texts": [as_audited([text for text, _ in rows], level) for level in LEVELS],
        "labels": [int(label) for _, label in rows],
        "dtype": str(DTYPES[precision]).removeprefix("torch."),
    }
    (folder / "texts.json").write_text(json.dumps(given))
    # Neither contender pays for downloading the model, or for a cold disk.
    digest_files(files.download(SENTIMENT, *files.latest(SENTIMENT)).glob("*.safetensors"))

    work = SENTIMENT, data / "sst2/dev.tsv", "text=sentence", "accuracy", folder
    ours, scores = audit(*work)
    show("DistilBERT, `raybench audit`", ours, scores)
    defended, scores = audit(*work, "--defense", "spellcheck")
    show("The same, and then with the spell-checker", defended, scores[len(LEVELS) :])
    theirs, printed = timed("-m", "benchmarks.pipeline_script", SENTIMENT, "texts.json", cwd=folder)
    show("DistilBERT, `pipeline` script", theirs, json.loads(printed))
    print(f"\nraybench is {theirs / ours:.2f} times as fast, both in {precision}.")
    print(f"With the spell-checker it takes {defended / ours:.2f} times as long.")


def quick_run(data: Path, folder: Path) -> None:
    source = (
        'intent = lambda texts: ["card_arrival" if "card" in t else "age_limit" for t in texts]'
    )
    (folder / "bot.py").write_text(source)
    dataset = {"name": "intents", "task": "classification", "test": str(data / "intents/test.csv")}
    benchmark = {"dataset": dataset | {"columns": {"label": "category"}}}
    job = {"benchmarks": [benchmark | {"models": [{"python": "bot.py:intent"}]}]}
    (folder / "job.yaml").write_text(json.dumps(job | {"noise": {"levels": LEVELS}}))
    seconds, _ = timed("-m", "raybench", "run", "job.yaml", cwd=folder)
    print(f"A run of a quick function takes {seconds:.1f} s.")


def function(data: Path, folder: Path) -> None:
    def read(name: str) -> list[tuple[str, ...]]:
        with (data / "intents" / name).open(newline="") as file:
            return list(zip(*list(csv.reader(file))[1:], strict=True))

    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(ngrams, LinearSVC(random_state=0)).fit(*read("train.csv"))
    joblib.dump(model, folder / "model.joblib")
    source = 'import joblib\npredict = joblib.load("model.joblib").predict\n'
    (folder / "baseline.py").write_text(source)
    texts, labels = read("test.csv")
    print(f"scikit-learn's own F1: {f1_score(labels, model.predict(texts), average='macro'):.4f}\n")

    print("| Audit | Seconds | " + " | ".join(f"Level {level}" for level in LEVELS) + " |")
    print("|---" + "|--:" * (len(LEVELS) + 1) + "|")
    test = data / "intents/test.csv"
    show("Character n-grams", *audit("baseline.py:predict", test, "label=category", "f1", folder))


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        function(data, Path(folder))
        transformer(data, Path(folder))
        quick_run(data, Path(folder))


if __name__ == "__main__":
    main()
