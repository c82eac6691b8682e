"""Training and generation against the Hugging Face Trainer, in CPU time on one thread.

python -m benchmarks.training --data FOLDER [--only NAME ...]
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from benchmarks.contenders import Workload
from benchmarks.contest import PREDICTION_HEADER, SORTED_BATCHES, STEPS_HEADER, contest
from benchmarks.options import data_parser
from raybench._data import Source, ingest
from raybench._noise import load_noise
from raybench._systems.encoder.heads import HEADS
from raybench._systems.pretrained import files
from raybench._tasks import TASKS
from raybench._training.recipe import Settings

LEVEL = 10
BERT, CASED_BERT = "google-bert/bert-base-uncased", "google-bert/bert-base-cased"
MINILM, T5 = "sentence-transformers/all-MiniLM-L6-v2", "google-t5/t5-small"


@dataclass(frozen=True)
class Data:
    task: str
    file: str
    columns: Mapping[str, str] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    batch_size: int = 32


SST2 = Data("classification", "sst2/train.tsv", {"text": "sentence"})
CONLL = Data("ner", "conll2003/eng.train")
IMDB = Data("classification", "imdb/train.jsonl", settings=Settings(512), batch_size=8)
SQUAD = Data("qa", "squad2/train-subset.json", settings=Settings(384), batch_size=16)
BILLSUM = Data("summarization", "billsum/us_train_subset.jsonl", settings=Settings(512, 128))
SCITLDR = Data(
    "summarization",
    "scitldr/train.jsonl",
    {"text": "source", "summary": "target"},
    Settings(512, 128),
    batch_size=8,
)

#: The data, the model and the number of timed steps.
TRAINING = {
    "sst2-bert": (SST2, BERT, 10),
    "conll-bert": (CONLL, CASED_BERT, 10),
    "sst2-minilm": (SST2, MINILM, 10),
    "conll-minilm": (CONLL, MINILM, 10),
    "imdb-minilm": (IMDB, MINILM, 5),
    "squad-minilm": (SQUAD, MINILM, 5),
    "scitldr-t5": (SCITLDR, T5, 5),
}
#: The data, the model and the number of texts.
GENERATION = {"billsum-t5": (BILLSUM, T5, 32)}


def workload(folder: Path, data: Data, model: str, rows: int, scratch: Path) -> Workload:
    """A seeded sample of a data set, with keyboard noise."""
    task, noise = TASKS[data.task], load_noise()
    source = Source(
        data.file,
        task.columns,
        test=folder / data.file,
        columns=data.columns,
        test_limit=rows,
        with_train=False,
    )
    dataset = ingest(source, scratch)
    examples = pq.read_table(scratch / "test")
    for name in dataset.inputs:
        texts, numbers = task.texts(examples, name), examples["row"].to_numpy()
        edited = noise.apply(texts, LEVEL, seed=0, split="train", field=name, rows=numbers)
        examples = task.rewrite(examples, name, edited)
    weights = files.download(model, *files.latest(model))
    labels = HEADS[task.name].new_labels(dataset.test.labels)
    return Workload(weights, task, examples, labels, data.settings, data.batch_size, scratch)


def main() -> None:
    parser, names = data_parser(__doc__), [*TRAINING, *GENERATION]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()

    with contest() as timing, TemporaryDirectory() as scratch:
        if chosen := [name for name in options.only if name in TRAINING]:
            print(f"\n{STEPS_HEADER}")
        for name in chosen:
            data, model, steps = TRAINING[name]
            rows = SORTED_BATCHES * data.batch_size
            work = workload(options.data, data, model, rows, Path(scratch, name))
            print(timing.steps(name, work, steps), flush=True)
        if chosen := [name for name in options.only if name in GENERATION]:
            print(f"\n{PREDICTION_HEADER}")
        for name in chosen:
            work = workload(options.data, *GENERATION[name], Path(scratch, name))
            print(timing.prediction(name, work), flush=True)


if __name__ == "__main__":
    main()
