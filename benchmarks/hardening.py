"""What hardening gains on other data than `jobs/defenses.yaml` has. It takes about half an hour.

python -m benchmarks.hardening --data FOLDER [--store FOLDER] [--only NAME]...
"""

import json
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks import real_pairs
from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from benchmarks.real_typos import save_profile
from raybench import Job
from raybench._console import out
from raybench._report.tables import print_tables
from raybench._store import Store

SMALL = {"name": "MiniLM-L3", "path": "sentence-transformers/paraphrase-MiniLM-L3-v2"}
RETRIEVER = {"name": "MiniLM-L6", "path": "sentence-transformers/all-MiniLM-L6-v2"}


def against_mixed(name: str, train: Path, test: Path) -> Job:
    dataset = {"name": name, "train": str(train), "test": str(test), "limit": {"train": 4000}}
    return Job(
        noise={"kind": "typing", "levels": [0, 2, 5, 10, 20]},
        protocols=["mixed", "hardened"],
        training={"epochs": 3, "learning_rate": 2e-4},
        benchmarks=[{"dataset": dataset, "models": [SMALL]}],
    )


def retrieval(dataset: dict, noise: dict, **keys: object) -> Job:
    return Job(
        noise=noise,
        protocols=["clean", "hardened"],
        defenses=["none", "spellcheck"],
        benchmarks=[{"dataset": dataset | {"task": "retrieval"}, "models": [RETRIEVER]}],
        **keys,
    )


def nfcorpus(data: Path) -> Job:
    names = {"corpus": "corpus.jsonl.gz", "test": "queries.jsonl", "qrels": "qrels/test.tsv"}
    files = {key: str(data / "nfcorpus" / name) for key, name in names.items()}
    return retrieval({"name": "nfcorpus", **files}, {"kind": "typing", "levels": [0, 2, 5, 10]})


def noiseqa(data: Path, folder: Path) -> Job:
    """Each question's paragraph is searched for. The typos are learned from other typists."""
    save_profile(list(chain(*real_pairs.keystrokes(data))), profile := folder / "keystrokes.json")
    paragraphs = enumerate(real_pairs.paragraphs(data, "test"))
    contents = {
        "corpus": [{"id": at, "text": paragraph["context"]} for at, paragraph in paragraphs]
    }
    for side in real_pairs.NOISEQA:
        numbered = enumerate(real_pairs.paragraphs(data, side))
        contents[side] = [
            {"text": q["question"], "document": at} for at, p in numbered for q in p["qas"]
        ]
    for key, content in contents.items():
        (folder / f"{key}.json").write_text(json.dumps(content))
    files = {key: str(folder / f"{key}.json") for key in contents}
    noise = {"kind": "learned", "profile": str(profile), "levels": [0, 2]}
    dataset = {"name": "noiseqa", "limit": {"train": 4000}, **files}
    return retrieval(dataset, noise, training={"epochs": 3})


def on_a_channel(name: str, files: dict, pairs: list, folder: Path, task: str) -> Job:
    """Hardened on a profile of other pairs, and tested on the real thing."""
    save_profile(pairs, profile := folder / f"{name}-profile.json")
    for key, rows in files.items():
        if isinstance(rows, list):
            files[key] = folder / f"{name}-{key}.jsonl"
            files[key].write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    dataset = {"name": name, "task": task, **{key: str(path) for key, path in files.items()}}
    return Job(
        noise={"kind": "learned", "profile": str(profile), "levels": [0]},
        protocols=["clean", "hardened"],
        training={"epochs": 3, "learning_rate": 2e-4},
        benchmarks=[{"dataset": dataset | {"limit": {"train": 4000}}, "models": [SMALL]}],
    )


def atis(data: Path, folder: Path) -> Job:
    def rows(split: str, side: str) -> list[dict]:
        found = real_pairs.records(data / f"speech/atis-{split}.jsonl")
        return [{"text": row[side], "label": row["label"]} for row in found]

    files = {"train": rows("train", "clean"), "test": rows("test", "clean")}
    pairs = real_pairs.pairs_in(data, "speech/atis-train.jsonl")
    files["typed"] = rows("test", "noisy")
    return on_a_channel("atis", files, pairs, folder, "classification")


def scans(data: Path, folder: Path) -> Job:
    """A token that the scanner lost is left out, with its tag."""
    found = [
        row
        for row in real_pairs.records(data / "ocr/conll-test.jsonl.gz")
        if any(row["noisy_tokens"])
    ]

    def rows(side: str) -> list[dict]:
        kept = (
            [pair for pair in zip(row[side], row["tags"], strict=True) if pair[0]] for row in found
        )
        return [
            dict(zip(("tokens", "tags"), zip(*pairs, strict=True), strict=True)) for pairs in kept
        ]

    files = {"train": data / "conll2003/eng.train", "test": rows("tokens")}
    pairs = real_pairs.pairs_in(data, "ocr/conll-dev.jsonl.gz")
    return on_a_channel("scans", files | {"typed": rows("noisy_tokens")}, pairs, folder, "ner")


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--store", help="keep the fits here, so that a rerun goes on")
    parser.add_argument(
        "--only",
        action="append",
        choices=["sst2", "conll2003", "nfcorpus", "noiseqa", "atis", "scans"],
    )
    options = parser.parse_args()
    data, conll = options.data, options.data / "conll2003"
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {
            "sst2": against_mixed("sst2", data / "sst2/train.tsv", data / "sst2/dev.tsv"),
            "conll2003": against_mixed("conll2003", conll / "eng.train", conll / "eng.testb"),
            "nfcorpus": nfcorpus(data),
            "noiseqa": noiseqa(data, Path(scratch)),
            "atis": atis(data, Path(scratch)),
            "scans": scans(data, Path(scratch)),
        }
        for name in options.only or jobs:
            print_tables(run_here(jobs[name], Store(options.store or Path(scratch, "store"))), out)


if __name__ == "__main__":
    main()
