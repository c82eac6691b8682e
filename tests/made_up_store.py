"""A real store with made-up predictions, built through the real plan, without torch or Ray.

A model gets an example right if its skill, less the damage of the level, exceeds the example's
difficulty plus some luck. Skill falls with a model's place in the job, and damage grows with it.
"""

import hashlib
import tempfile
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from typer.testing import CliRunner

from raybench._analysis.results import Results
from raybench._cli import app
from raybench._data import Dataset, Split
from raybench._job import Job, dataset_entries, named_noises
from raybench._noise import add_noise
from raybench._plan import make_plan, to_json
from raybench._store import Store
from raybench._systems.pretrained.facts import AUTO_CLASSES, ModelFacts
from raybench._tasks.roles import ARROW_TYPES
from tests.planning import inputs_of

LABELS = ("apply", "interview", "salary", "withdraw")
PROSE = """
the driver asked when her interview would start and whether this warehouse pays weekly because
rent is due before another shift opens near central station on friday morning
"""
WORDS = PROSE.split()


def scripted(shares):
    """`answers` for classification, with a given share right for each (model, level).

    The first examples are the ones that are right, so a better model is never wrong alone.
    """

    def answers(cell, gold):
        right = round(len(gold) * shares[cell.model, cell.test_level])
        wrong = [LABELS[LABELS.index(label) - 1] for label in gold[right:]]
        return gold[:right] + wrong

    return answers


def job_of(task="classification", models=("big", "small"), dataset="tickets", **keys):
    """A job on one data set, whose files need not exist."""
    spec = {"name": dataset, "task": task, "train": "train.jsonl", "test": "test.jsonl"}
    keys = {"noise": {"levels": [0, 10, 20]}} | keys
    return Job(benchmarks=[{"dataset": spec, "models": list(models)}], **keys)


@dataclass(frozen=True)
class MadeUp:
    """How to make a store up. Each function is given the cell."""

    #: The test examples of every data set, or of each by name.
    rows: int | dict = 60
    #: The words of a text, likewise.
    words: int | dict = 9
    labels: tuple = LABELS
    #: Put before every text.
    prefix: str = ""
    #: `done`, `missing` or `failed`.
    state: object = lambda cell: "done"
    #: Entries of a prediction's record.
    record: object = lambda cell: {}
    #: The `prediction` column, given the gold one too. None leaves it to chance.
    answers: object = lambda cell, gold: None

    def results(self, job, folder):
        store = Store(folder).for_writing()
        store.create()
        plan = make_plan(job, self._inputs(job))
        store.save_plan(plan.key, to_json(plan))
        shards = cache(lambda key, dataset: self._shard(plan, store, key, dataset))
        places = {}
        for cell in plan.cells:
            models = places.setdefault(cell.dataset, {})
            place = models.setdefault(cell.model, len(models))
            if self.state(cell) == "failed":
                store.save_failure(cell.fit, "The loss is not finite at step 3.", "Traceback")
            if self.state(cell) != "done":
                continue
            fit = store.fit(cell.fit) or store.save_fit(cell.fit, Path(folder) / "none", FIT)
            if not store.prediction(fit, cell.prediction):
                shard = plan.predictions[cell.prediction].shard
                shards(plan.shards[shard].clean.key, cell.dataset)
                table = self._predict(cell, place, shards(shard, cell.dataset))
                record = _record(cell, len(table)) | self.record(cell)
                store.save_prediction(fit, cell.prediction, table, record)
        return Results.read(plan, store)

    def _inputs(self, job):
        datasets = {}
        for benchmark in dataset_entries(job):
            name, task = benchmark.spec.name, benchmark.task
            labels = dict.fromkeys(["classification", "multilabel"], self.labels)
            labels["ner"] = ("B-PER", "I-PER", "B-LOC", "O")
            train, test = (
                Split(_of(self.rows, name), 1, _digest(name + split), 1, labels.get(task.name, ()))
                for split in ("train", "test")
            )
            inputs = tuple(role.name for role in task.columns.inputs if not role.optional)
            datasets[name] = Dataset(train, test, inputs, ())
        noises = {name: one.load(Path()).identity for name, one in named_noises(job.noise).items()}
        heads = tuple(AUTO_CLASSES)
        # T5 is one of the few architectures that can take every head.
        facts = ModelFacts("", "t5", heads, self.labels, ("w",))
        return inputs_of(job, datasets, noises, lambda path: replace(facts, revision=_digest(path)))

    def _shard(self, plan, store, key, dataset):
        shard = plan.shards[key]
        rows, length = _of(self.rows, dataset), _of(self.words, dataset)
        random = _random(dataset)
        picks = random.integers(len(WORDS), size=(rows, length))
        if shard.task == "qa":
            picks = picks[np.arange(rows) // 5]
        texts = [self.prefix + " ".join(map(WORDS.__getitem__, row)) for row in picks.tolist()]
        if shard.typos:
            level = shard.typos.levels[0] / (3 if shard.defense else 1)
            texts = add_noise(texts, round(level, 1), seed=shard.typos.seed)
        table = pa.table({"row": np.arange(rows)} | self._columns(shard.task, texts, random))
        with tempfile.TemporaryDirectory() as parts:
            pq.write_table(table, Path(parts) / "0.parquet")
            store.save_shard(key, Path(parts))
        return table

    def _columns(self, task, texts, random):
        """The target comes last."""
        if task == "classification":
            return {"text": texts, "label": np.resize(self.labels, len(texts))}
        if task == "multilabel":
            sets = [sorted(self.labels[at % 4 : at % 4 + at % 3]) for at in range(len(texts))]
            return {"text": texts, "label": sets}
        if task == "regression":
            return {"text": texts, "label": random.integers(26, size=len(texts)) / 5}
        words = [text.split() for text in texts]
        if task == "summarization":
            return {"text": texts, "summary": [[" ".join(WORDS[:8])]] * len(texts)}
        if task == "ner":
            tags = [["B-PER", "I-PER", *["O"] * (len(row) - 3), "B-LOC"] for row in words]
            return {"tokens": words, "tags": tags}
        answers = [
            {"text": [row[-1]], "answer_start": [len(text) - len(row[-1])]}
            if at % 3
            else {"text": [], "answer_start": []}
            for at, (text, row) in enumerate(zip(texts, words, strict=True))
        ]
        return {
            "group": np.arange(len(texts)) // 5,
            "question": ["which word comes last"] * len(texts),
            "context": texts,
            "answers": pa.array(answers, ARROW_TYPES["answers"]),
        }

    def _predict(self, cell, place, examples):
        gold, rows = examples.columns[-1], len(examples)
        luck = _random(cell.fit + cell.prediction)
        practised = 1 if cell.train_level == 0 else 0.6
        damage = cell.test_level * practised * (0.05 + 0.012 * place)
        damage *= 0.5 if cell.defense == "spellcheck" else 1
        difficulty = _random(cell.dataset + " difficulty").normal(size=rows)
        right = 1.7 - 0.12 * place - damage > difficulty + luck.normal(0, 0.4, rows)
        answers = self.answers(cell, gold.to_pylist())
        if answers is None:
            pairs = zip(gold.to_pylist(), right, luck.random(rows), strict=True)
            answers = [self._answer(cell.task, *pair) for pair in pairs]
        keys = {name: examples[name] for name in ("row", "group") if name in examples.column_names}
        return pa.table(keys | {"gold": gold, "prediction": answers})

    def _answer(self, task, gold, right, chance):
        if task == "classification":
            others = [label for label in self.labels if label != gold]
            return gold if right else others[int(chance**2 * len(others))]
        if task == "multilabel":
            return gold if right else gold[1:] if gold else [self.labels[0]]
        if task == "regression":
            return gold + (chance - 0.5) if right else chance * 5
        if task == "ner":
            return gold if right else ["B-LOC", *["O"] * (len(gold) - 2), gold[-1]]
        if task == "qa":
            return "".join(gold["text"]) if right else "station" * (not gold["text"])
        return " ".join(WORDS[2:10] if right else WORDS[7:15])


class Workspace:
    """A job file and its store, for the commands. From level 0 to 10, the model `steady` falls
    from 0.90 to 0.88, and `fragile` from 0.93 to 0.70."""

    def __init__(self, folder, **keys):
        self.job, self.store = folder / "job.yaml", folder / "store"
        job = job_of(models=["steady", "fragile"], **{"noise": {"levels": [0, 10]}} | keys)
        keys = job.model_dump(exclude_unset=True)
        # `check` needs a job's files to be there, and data from the Hub has none.
        keys["benchmarks"][0]["dataset"] = {
            "name": "tickets",
            "task": "classification",
            "hub": "a/b",
        }
        self.job.write_text(yaml.safe_dump(keys))

    def fill(self, **states):
        shares = {("steady", 0): 0.9, ("steady", 10): 0.88}
        answers = scripted(shares | {("fragile", 0): 0.93, ("fragile", 10): 0.7})
        made_up = MadeUp(400, answers=answers, state=lambda cell: states.get(cell.model, "done"))
        made_up.results(Job.from_yaml(self.job), self.store)
        return self

    def invoke(self, line):
        arguments = [*line.split(), str(self.job), "--store", str(self.store)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)


FIT = {
    "losses": [],
    "seconds": 1.0,
    "precision": "fp32",
    "device": "cpu",
    "workers": 1,
    "threads": 1,
    "versions": {"raybench": "0.1.0", "torch": "2.13.0"},
}


def _record(cell, rows):
    return {
        "n": rows,
        "realised_level": float(cell.test_level),
        "token_ratio": 1 + cell.test_level / 25,
        "truncated_share": 0.0,
        "delivered": 1.0,
        "coverage": 1.0,
    }


def _digest(name):
    return hashlib.sha1(name.encode()).hexdigest()


def _of(setting, dataset):
    return setting[dataset] if isinstance(setting, dict) else setting


def _random(name):
    return np.random.default_rng(zlib.crc32(name.encode()))
