"""Language models under raybench and under lm-evaluation-harness, with the same prompts, in fp32.

Each contender runs in this process, and is timed from loading the model to the last score.
"""

import json
import operator
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import lm_eval
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM

from benchmarks.in_process import run_here
from benchmarks.real_pairs import records
from benchmarks.speed.timing import Bench, Figure, downloaded
from raybench import Job
from raybench._store import Store
from raybench._systems.pretrained.files import CHAT_TEMPLATES

GPT2, CHAT = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Question: {}\nAnswer:"
LEVELS = [0, 5, 10, 15, 20, 25]
#: The harness is credited with the faster of these.
BATCH_SIZES = 16, 64
Rows = list[dict[str, Any]]


def arc_easy(data: Path) -> Rows:
    """This copy's questions come wrapped in the harness's prompt."""
    return [
        {
            "question": row["query"].removeprefix("Question: ").removesuffix("\nAnswer:"),
            "choices": row["choices"],
            "label": row["gold"],
        }
        for row in records(data / "arc-easy/test.jsonl")
    ]


def piqa(data: Path) -> Rows:
    """raybench trims each choice, so the harness gets them trimmed too."""
    labels = map(int, (data / "piqa/valid-labels.lst").read_text().split())
    return [
        {
            "question": row["goal"],
            "choices": [row["sol1"].strip(), row["sol2"].strip()],
            "label": label,
        }
        for row, label in zip(records(data / "piqa/valid.jsonl"), labels, strict=True)
    ]


def gsm8k(data: Path) -> Rows:
    return [
        {"text": row["question"], "answer": row["answer"].split("#### ")[1]}
        for row in records(data / "gsm8k/test.jsonl")
    ]


@dataclass(frozen=True)
class Work:
    name: str
    read: Callable[[Path], Rows]
    questions: int
    shots: int = 0
    model: str = GPT2
    #: Where it is set, the model writes its replies, at six levels.
    new_tokens: int | None = None


def generation(bench: Bench) -> Iterator[Figure]:
    tokens = bench.size(128)
    name = f"GSM8K questions at six levels: SmolLM2-135M, {tokens} tokens"
    yield from compare(bench, Work(name, gsm8k, 16, model=CHAT, new_tokens=tokens))


def choices(bench: Bench) -> Iterator[Figure]:
    yield from compare(
        bench,
        Work("ARC-Easy questions: gpt2", arc_easy, 100),
        Work("of them, with five shots", arc_easy, 10, shots=5),
        Work("PIQA questions: gpt2", piqa, 100),
    )


def with_raybench(work: Work, rows: Rows, shots: Rows) -> tuple[list[Any], Rows]:
    """The answers, and the examples at all levels."""
    with tempfile.TemporaryDirectory() as folder:
        dataset = {"name": "data", "task": "generation" if work.new_tokens else "multiple_choice"}
        for split, some in ("train", shots or rows[:1]), ("test", rows):
            Path(folder, f"{split}.jsonl").write_text("\n".join(map(json.dumps, some)))
            dataset[split] = f"{folder}/{split}.jsonl"
        model = {"path": work.model, "shots": len(shots)}
        if work.new_tokens:
            model |= {"max_new_tokens": work.new_tokens, "prompt": PROMPT.format("{text}")}
        job = Job(
            noise={"levels": LEVELS if work.new_tokens else [0]},
            training={"precision": "fp32"},
            benchmarks=[{"dataset": dataset, "models": [model]}],
        )
        results = run_here(job, store := Store(f"{folder}/store"))
        tables = [store.table(result.prediction) for result in results.all]
        if not work.new_tokens:
            return tables[0]["prediction"].to_pylist(), rows
        shards = (results.plan.predictions[result.cell.prediction].shard for result in results.all)
        texts = (text for key in shards for part in store.shard_parts(key) for text in part["text"])
        replies = [reply.strip() for table in tables for reply in table["reply"].to_pylist()]
        return replies, [{"text": text.as_py(), "answer": "0"} for text in texts]


def with_harness(work: Work, rows: Rows, shots: Rows, weights: Path, batch_size: int) -> list[Any]:
    splits = {"train": shots or rows[:1], "test": rows}
    config: dict[str, Any] = {
        "task": "data",
        "custom_dataset": lambda **_: {k: datasets.Dataset.from_list(v) for k, v in splits.items()},
        "test_split": "test",
        "fewshot_split": "train",
        "num_fewshot": len(shots),
    }
    if is_written := bool(work.new_tokens):
        until = ["<|im_end|>"] if work.model == CHAT else ["\n\n"]
        decoding = {"until": until, "do_sample": False, "max_gen_toks": work.new_tokens}
        config |= {
            "output_type": "generate_until",
            "doc_to_text": PROMPT.format("{{text}}"),
            "doc_to_target": "answer",
            "generation_kwargs": decoding,
            "metric_list": [{"metric": "exact_match"}],
        }
    else:
        config |= {
            "output_type": "multiple_choice",
            "doc_to_text": PROMPT.format("{{question}}"),
            "doc_to_choice": "choices",
            "doc_to_target": "label",
            "metric_list": [{"metric": "acc"}],
        }
    samples = lm_eval.evaluate(
        HFLM(str(weights), device="cpu", dtype="float32", batch_size=batch_size),
        {"data": ConfigurableTask(config=config)},
        bootstrap_iters=0,
        apply_chat_template=work.model == CHAT,
    )["samples"]["data"]
    found = [
        sample["filtered_resps"] for sample in sorted(samples, key=operator.itemgetter("doc_id"))
    ]
    return [own[0].strip() if is_written else own.index(max(own)) for own in found]


def timed(contender: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    found = contender(*arguments)
    return time.perf_counter() - started, found


def compare(bench: Bench, *works: Work) -> Iterator[Figure]:
    """They all have one model."""
    weights = downloaded(works[0].model, CHAT_TEMPLATES)
    # Neither contender pays for its imports.
    warm_up, few = Work("", arc_easy, 2, model=works[0].model), arc_easy(bench.data)[:2]
    timed(with_raybench, warm_up, few, [])
    timed(with_harness, warm_up, few, [], weights, 2)
    for work in works:
        questions = bench.size(work.questions)
        drawn = random.Random(0).sample(work.read(bench.data), questions + work.shots)
        rows, shots = drawn[:questions], drawn[questions:]
        ours, (answers, rows) = timed(with_raybench, work, rows, shots)
        theirs, expected = min(
            timed(with_harness, work, rows, shots, weights, size) for size in BATCH_SIZES
        )
        same = sum(map(operator.eq, answers, expected))
        notes = f"In fp32. {same} of {len(rows)} answers are the same"
        yield Figure(f"{questions} {work.name}", ours, notes, "lm-evaluation-harness", theirs)
