"""Language models under raybench and under lm-evaluation-harness, with the same prompts, in fp32.

python -m benchmarks.llm --data FOLDER [--only NAME ...]

It needs `pip install lm-eval`. Each contender runs in this process, on the same threads. The time
is wall time, from loading the model to the last score.
"""

import json
import operator
import random
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import lm_eval
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM

from benchmarks.options import data_parser
from raybench import Job
from raybench._store import Store
from raybench._study.auditing.running import run_here
from raybench._systems.pretrained import files

GPT2, CHAT = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Question: {}\nAnswer:"
LEVELS = [0, 5, 10, 15, 20, 25]
Rows = list[dict[str, Any]]


def lines(path: Path) -> Rows:
    return [json.loads(line) for line in path.read_text().splitlines()]


def arc_easy(data: Path) -> Rows:
    """This copy's questions come wrapped in the harness's prompt."""
    return [
        {
            "question": row["query"].removeprefix("Question: ").removesuffix("\nAnswer:"),
            "choices": row["choices"],
            "label": row["gold"],
        }
        for row in lines(data / "arc-easy/test.jsonl")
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
        for row, label in zip(lines(data / "piqa/valid.jsonl"), labels, strict=True)
    ]


def gsm8k(data: Path) -> Rows:
    return [
        {"text": row["question"], "answer": row["answer"].split("#### ")[1]}
        for row in lines(data / "gsm8k/test.jsonl")
    ]


@dataclass(frozen=True)
class Work:
    read: Callable[[Path], Rows]
    questions: int
    shots: int = 0
    model: str = GPT2
    #: Where it is set, the model writes its replies, at six levels.
    new_tokens: int | None = None


WORK = {
    "arc-easy": Work(arc_easy, 500),
    "piqa": Work(piqa, 500),
    "arc-easy-shots": Work(arc_easy, 50, shots=5),
    "gsm8k": Work(gsm8k, 50, new_tokens=32),
    "gsm8k-chat": Work(gsm8k, 24, model=CHAT, new_tokens=128),
}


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


def with_harness(work: Work, rows: Rows, shots: Rows, batch_size: int) -> list[Any]:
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
    folder = str(files.download(work.model, *files.latest(work.model)))
    samples = lm_eval.evaluate(
        HFLM(folder, device="cpu", dtype="float32", batch_size=batch_size),
        {"data": ConfigurableTask(config=config)},
        bootstrap_iters=0,
        apply_chat_template=work.model == CHAT,
    )["samples"]["data"]
    found = [one["filtered_resps"] for one in sorted(samples, key=lambda one: one["doc_id"])]
    return [own[0].strip() if is_written else own.index(max(own)) for own in found]


def timed(contender: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    found = contender(*arguments)
    return time.perf_counter() - started, found


def compare(name: str, data: Path, batch_sizes: list[int]) -> None:
    work = WORK[name]
    drawn = random.Random(0).sample(work.read(data), work.questions + work.shots)
    rows, shots = drawn[: work.questions], drawn[work.questions :]
    ours, (answers, rows) = timed(with_raybench, work, rows, shots)
    tried = {size: timed(with_harness, work, rows, shots, size) for size in batch_sizes}
    theirs, expected = min(tried.values())
    same = sum(map(operator.eq, answers, expected))
    each = ", ".join(f"{seconds:.0f} at {size}" for size, (seconds, _) in tried.items())
    print(
        f"| {name} | {same} of {len(rows)} | {ours:.0f} | {each} | {theirs / ours:.2f} |",
        flush=True,
    )


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[16, 64])
    arguments = parser.parse_args()
    # Neither contender pays for its imports.
    few = arc_easy(arguments.data)[:2]
    with_raybench(WORK["arc-easy"], few, [])
    with_harness(WORK["arc-easy"], few, [], 2)
    print("| Work | Same answers | Seconds | The harness's, by batch size | Speed-up |")
    print("|---|--:|--:|--:|--:|")
    for name in arguments.only:
        compare(name, arguments.data, arguments.batch_sizes)


if __name__ == "__main__":
    main()
