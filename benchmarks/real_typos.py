"""How well learned noise matches people's typos, and predicts what they cost.

python -m benchmarks.real_typos --data FOLDER [--store FOLDER] [--no-models]

Every profile is tested on pairs that it was not learned from.
"""

import json
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import real_pairs
from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from benchmarks.real_pairs import Pair
from raybench import Job, add_noise
from raybench._analysis.bootstrap import resample
from raybench._analysis.intervals import Interval, Resampled
from raybench._analysis.results import Results
from raybench._estimate.corrections import from_corrections
from raybench._estimate.learning import learn
from raybench._store import Store

READER = {"path": "distilbert/distilbert-base-cased-distilled-squad", "finetune": False}
#: Each model's task, and the seeds of typos that its predictions are averaged over.
MODELS = {
    "BM25": ("retrieval", {"path": "bm25"}, 10),
    "MiniLM-L6": ("retrieval", {"path": "sentence-transformers/all-MiniLM-L6-v2"}, 10),
    "DistilBERT": ("qa", READER, 2),
}


def save_profile(pairs: list[Pair], path: Path) -> float:
    """Returns the pairs' level, as `estimate` advises it."""
    typed, meant = zip(*pairs, strict=True)
    level = from_corrections(typed, meant).level
    path.write_text(learn(typed, meant).to_json())
    return round(level, 1)


def likeness(data: Path, folder: Path) -> None:
    print("| Texts | Level | No typo | Words spoiled | Replaced | Left out | Added | Swapped "
          "| Letters | Case | Spaces | Punctuation |\n|---" + "|--:" * 11 + "|")  # fmt: skip
    for name in "keystrokes", "ruspellru":
        first, second = getattr(real_pairs, name)(data)
        typed, meant = zip(*second, strict=True)
        level = show(f"{name}, people", typed, meant)
        for title, pairs in (
            ("the other half", first),
            ("300 pairs", first[:: len(first) // 300][:300]),
        ):
            save_profile(pairs, profile := folder / "profile.json")
            texts = meant * (20_000 // len(meant) or 1)
            made = add_noise(texts, round(level, 1), kind="learned", profile=profile)
            show(f"learned from {title}", made, texts)


def show(title: str, typed: tuple[str, ...] | list[str], meant: tuple[str, ...]) -> float:
    found = from_corrections(typed, meant)
    shares = [found.mix[kind] for kind in ("keyboard", "delete", "insert", "swap")]
    shares += found.subjects.values()
    print(
        f"| {title} | {found.level:.2f} | {found.texts_untouched:.1%} | "
        f"{found.words_spoiled:.2%} | " + " | ".join(f"{share:.0%}" for share in shares) + " |"
    )
    return found.level


def write_half(data: Path, folder: Path, half: int) -> dict[str, dict[str, str]]:
    """The files of each task. A question's paragraph is searched for among all 240."""
    files: dict[str, dict[str, str]] = {"qa": {}, "retrieval": {}}

    def write(task: str, key: str, content: object) -> None:
        (path := folder / f"{task}-{key}-{half}.json").write_text(json.dumps(content))
        files[task][key] = str(path)

    for side in real_pairs.NOISEQA:
        numbered = list(enumerate(real_pairs.paragraphs(data, side)))
        own = numbered[half::2]
        write("qa", side, {"data": [{"paragraphs": [paragraph for _, paragraph in own]}]})
        queries = [
            {"text": q["question"], "document": at}
            for at, paragraph in own
            for q in paragraph["qas"]
        ]
        write("retrieval", side, queries)
        if side == "test":
            write("retrieval", "corpus", [{"id": at, "text": p["context"]} for at, p in numbered])
    return files


def prediction(data: Path, folder: Path, store: Store) -> None:
    halves = real_pairs.noiseqa(data)
    save_profile(list(chain(*real_pairs.keystrokes(data))), folder / "keystrokes.json")
    print("\n| Model | Real loss | Learned from the other half | From keystrokes | `typing` |")
    print("|---|--:|--:|--:|--:|")
    for name, (task, model, seeds) in MODELS.items():
        runs = []
        for half in 0, 1:
            level = save_profile(halves[1 - half], folder / "other.json")
            kinds = [
                {"kind": "learned", "profile": str(folder / f"{source}.json")}
                for source in ("other", "keystrokes")
            ]
            fields = {"levels": [0, level], "fields": ["question" if task == "qa" else "text"]}
            dataset = {"name": "noiseqa", "task": task} | write_half(data, folder, half)[task]
            job = Job(
                noise=[kind | fields for kind in (*kinds, {"kind": "typing"})],
                seeds=list(range(seeds)),
                benchmarks=[{"dataset": dataset, "models": [model]}],
            )
            runs.append(run_here(job, store))
        *predicted, real = (loss(runs, noise) for noise in range(4))
        cells = (f"{drop.value:.4f} ({drop.value / real.value:.2f}×)" for drop in predicted)
        bounds = f"{real.value:.4f} ({real.low:.4f} to {real.high:.4f})"
        print(f"| {name} | {bounds} | {' | '.join(cells)} |", flush=True)


def loss(runs: list[Results], noise: int) -> Interval:
    """Over both halves together, for the job's noise at this index. The real typos come last."""
    store, pair = runs[0].store, [run.curves[noise] for run in runs]
    points = []
    for halves in zip(*(curve.points.values() for curve in pair), strict=True):
        seeds = []
        for results in zip(*halves, strict=True):
            task = results[0].task
            tallies = pa.concat_tables(store.table(result.score) for result in results)
            tables = [store.table(result.prediction) for result in results]
            units = np.arange(len(tallies))
            if "group" in tables[0].column_names:
                units = np.concatenate([table["group"] for table in tables])
            value = task.score(tallies)[task.metrics[0]]
            seeds.append(resample(task, value, tallies, units, trained=False))
        points.append(Resampled.of_seeds(seeds))
    return (points[0] - points[1]).difference()


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--store", help="where to keep the predictions; by default, nowhere")
    parser.add_argument("--no-models", action="store_true", help="compare only the typos")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        likeness(arguments.data, Path(folder))
        if not arguments.no_models:
            prediction(arguments.data, Path(folder), Store(arguments.store or f"{folder}/store"))


if __name__ == "__main__":
    main()
