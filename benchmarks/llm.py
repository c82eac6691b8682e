"""gpt2 under raybench and under lm-evaluation-harness, with the same prompts, in fp32.

python -m benchmarks.llm --data FOLDER

It needs `pip install lm-eval`. Each contender runs in this process, on the same threads. The time
is CPU time, from loading the model to the last score.
"""

import json
import random
import tempfile
import time
from collections.abc import Callable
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

MODEL = "openai-community/gpt2"
#: The harness's own default is 1, which is slower.
HARNESS_BATCH = 16
NEW_TOKENS = 32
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
    labels = map(int, (data / "piqa/valid-labels.lst").read_text().split())
    return [
        {"question": row["goal"], "choices": [row["sol1"], row["sol2"]], "label": label}
        for row, label in zip(lines(data / "piqa/valid.jsonl"), labels, strict=True)
    ]


def with_raybench(rows: Rows, shots: Rows) -> list[float]:
    is_choice = "choices" in rows[0]
    with tempfile.TemporaryDirectory() as folder:
        dataset = {"name": "data", "task": "multiple_choice" if is_choice else "generation"}
        for split, some in ("train", shots or rows[:1]), ("test", rows):
            Path(folder, f"{split}.jsonl").write_text("\n".join(map(json.dumps, some)))
            dataset[split] = f"{folder}/{split}.jsonl"
        model = {"path": MODEL, "shots": len(shots), "max_new_tokens": NEW_TOKENS}
        benchmark = {"dataset": dataset, "models": [model]}
        job = Job(noise={"levels": [0]}, training={"precision": "fp32"}, benchmarks=[benchmark])
        return [row["value"] for row in run_here(job, Store(f"{folder}/store")).rows()]


def with_harness(rows: Rows, shots: Rows) -> list[float]:
    splits = {"train": shots or rows[:1], "test": rows}
    config: dict[str, Any] = {
        "task": "data",
        "custom_dataset": lambda **_: {k: datasets.Dataset.from_list(v) for k, v in splits.items()},
        "test_split": "test",
        "fewshot_split": "train",
        "num_fewshot": len(shots),
    }
    if "choices" in rows[0]:
        metrics = ["acc", "acc_norm"]
        config |= {
            "output_type": "multiple_choice",
            "doc_to_text": "Question: {{question}}\nAnswer:",
        }
        config |= {"doc_to_choice": "choices", "doc_to_target": "label"}
    else:
        metrics = ["exact_match"]
        config |= {"output_type": "generate_until", "doc_to_text": "Question: {{text}}\nAnswer:"}
        decoding = {"until": ["\n\n"], "do_sample": False, "max_gen_toks": NEW_TOKENS}
        config |= {"doc_to_target": "answer", "generation_kwargs": decoding}
    task = ConfigurableTask(config=config | {"metric_list": [{"metric": one} for one in metrics]})
    folder = str(files.download(MODEL, *files.latest(MODEL)))
    model = HFLM(folder, device="cpu", dtype="float32", batch_size=HARNESS_BATCH)
    found = lm_eval.evaluate(model, {"data": task}, bootstrap_iters=0, log_samples=False)
    return [found["results"]["data"][f"{metric},none"] for metric in metrics]


def compare(name: str, rows: Rows, shots: Rows) -> None:
    def timed(contender: Callable[[Rows, Rows], list[float]]) -> tuple[float, str]:
        started = time.process_time()
        scores = contender(rows, shots)
        return time.process_time() - started, ", ".join(f"{score:.4f}" for score in scores)

    (ours, our_scores), (theirs, their_scores) = timed(with_raybench), timed(with_harness)
    print(
        f"| {name} | {len(shots)} | {len(rows)} | {our_scores} | {their_scores} "
        f"| {ours:.0f} | {theirs:.0f} | {theirs / ours:.2f} |",
        flush=True,
    )


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument(
        "--questions", type=int, default=500, help="with no shots; a tenth with five"
    )
    arguments = parser.parse_args()
    data, count = arguments.data, arguments.questions
    arc, physical = (random.Random(0).sample(read(data), count + 5) for read in (arc_easy, piqa))
    sums = [
        {"text": row["question"], "answer": row["answer"].split("#### ")[1]}
        for row in lines(data / "gsm8k/test.jsonl")[: count // 10]
    ]
    # Neither contender pays for its imports.
    for contender in with_raybench, with_harness:
        contender(arc[:2], [])
    print("| Data | Shots | Questions | raybench | Harness | Seconds | Its seconds | Speed-up |")
    print("|---|--:|--:|---|---|--:|--:|--:|")
    compare("ARC-Easy", arc[:count], [])
    compare("PIQA", physical[:count], [])
    compare("ARC-Easy", arc[: count // 10], arc[-5:])
    compare("GSM8K", sums, [])


if __name__ == "__main__":
    main()
