"""The work that is timed: raybench, the Hugging Face Trainer, and a bare matrix product."""

import gc
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Barrier, Lock
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers

from benchmarks.steps import count
from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.base import Codec
from raybench._systems.encoder.heads.summarization import DECODING
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.predict import predict
from raybench._systems.encoder.tokenising import load_codec, write_features
from raybench._systems.pretrained.facts import AUTO_CLASSES
from raybench._systems.pretrained.loading import precision_for
from raybench._tasks import Task
from raybench._training.device import hold_to_share
from raybench._training.features import Features
from raybench._training.loop import Training
from raybench._training.optimizer import WEIGHT_DECAY
from raybench._training.passes import StepKind
from raybench._training.recipe import Recipe, Settings
from raybench._training.step_check import Finding, check_all, fastest, timed_batches


@dataclass(frozen=True)
class Workload:
    model: Path
    task: Task
    examples: pa.Table
    labels: tuple[str, ...]
    settings: Settings
    batch_size: int
    scratch: Path
    gpu: bool = False
    #: Whether a CPU takes the GPU's path.
    as_gpu: bool = False

    def codec(self) -> Codec:
        return load_codec(self.model, HEADS[self.task.name].name, self.labels, self.settings)

    def features(self) -> Features:
        path = self.scratch / "features.arrow"
        if path.exists():
            return Features(path)
        return write_features(path, [self.examples], HEADS[self.task.name], self.codec())

    def precision(self) -> str:
        model_type = transformers.AutoConfig.from_pretrained(self.model).model_type
        return precision_for(model_type, "auto", gpu=self.gpu)

    def clock(self) -> float:
        """On a GPU this waits for the queued work, so read it only around whole fits and tests."""
        if not self.gpu:
            return time.process_time()
        torch.cuda.synchronize()
        return time.perf_counter()


@dataclass
class Stopwatch(transformers.TrainerCallback):
    """Times each step on a CPU. The contenders take turns, so a busy spell slows them all."""

    work: Workload
    everyone: Barrier
    turn: Lock
    seconds: list[float] = field(default_factory=list)

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.everyone.wait()
        self.turn.acquire()
        self.seconds.append(-self.work.clock())

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.seconds[-1] += self.work.clock()
        self.turn.release()


def train(work: Workload, batches: np.ndarray, watch: Stopwatch) -> list[float]:
    """The seconds of each step."""
    training = _training(work)
    training.model.network.train()
    for batch in batches:
        watch.on_step_begin()
        training.step(batch)
        watch.on_step_end()
    return watch.seconds


def train_peer(work: Workload, batches: np.ndarray, watch: Stopwatch) -> list[float]:
    features = work.features()
    trainer = _trainer(work, num_train_epochs=1, train_sampling_strategy="sequential")
    trainer.train_dataset = [_as_peer_input(features[index], work) for index in batches.flat]
    trainer.add_callback(watch)
    trainer.train()
    return watch.seconds


def choose_step(work: Workload, steps: int | None = None) -> tuple[StepKind, list[Finding]]:
    """As a fit of so many steps would. Without a number, nothing is compiled."""
    findings = check_all(_training(work), steps or 0, graphs=work.gpu)
    return fastest(findings, steps or sys.maxsize), findings


def steps(work: Workload, timed: Workload) -> dict[str, Any]:
    """What a step of one workload does, and the fastest step of another, without compiling."""
    kind, findings = choose_step(timed)
    [chosen] = (finding for finding in findings if finding.kind == kind)
    lengths = timed.features().lengths
    tokens = np.mean([lengths[batch].sum() for batch in timed_batches(_training(timed))])
    return count(_training(work, epochs=1), replace(kind, fixed_shapes=True)) | {
        "step": str(kind),
        "milliseconds": round(chosen.step_seconds * 1000, 2),
        "tokens": round(tokens),
        "check": list(map(str, findings)),
    }


def fit(work: Workload, kind: StepKind, share: float = 1, start: Barrier | None = None) -> float:
    """The seconds of a whole fit, from a loaded model and tokenised examples to the last loss."""
    gc.collect()
    if work.gpu:
        torch.cuda.empty_cache()
        hold_to_share(share)
    training = _training(work)
    if start:
        start.wait()
    started = work.clock()
    training.use(kind)
    for _ in training:
        pass
    return work.clock() - started


def fit_peer(work: Workload, sampling: str, compiler: str | None = None) -> float:
    """With a compiler, it is a second fit that is timed, so that compiling does not count."""
    features = work.features()
    options = {"train_sampling_strategy": sampling, "torch_compile_backend": compiler}
    trainer = _trainer(work, num_train_epochs=Recipe.epochs, **options)
    trainer.train_dataset = [_as_peer_input(features[at], work) for at in range(len(features))]
    if compiler:
        trainer.train()
    started = work.clock()
    trainer.train()
    return work.clock() - started


def matrix_rate(work: Workload) -> float:
    """The operations a second of a large matrix product."""
    dtype = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}[work.precision()]
    size, device = (8192, "cuda") if work.gpu else (1536, "cpu")
    matrix, products = torch.randn(size, size, device=device).to(dtype), 10
    torch.mm(matrix, matrix)
    started = work.clock()
    for _ in range(products):
        torch.mm(matrix, matrix)
    return products * 2 * size**3 / (work.clock() - started)


def multiply(work: Workload, batches: np.ndarray, watch: Stopwatch) -> list[float]:
    """For each step, the seconds that one operation takes in a large matrix product."""
    seconds = []
    for _ in batches:
        watch.on_step_begin()
        seconds.append(1 / matrix_rate(work))
        watch.on_step_end()
    return seconds


def operations(work: Workload) -> int:
    """An encoder's useful work in an epoch: six operations for each matrix weight and token."""
    layers = [part for part in _load(work).network.modules() if isinstance(part, torch.nn.Linear)]
    return 6 * sum(layer.weight.numel() for layer in layers) * int(work.features().lengths.sum())


def answer(work: Workload) -> float:
    """The seconds that it takes to predict every example. Generation is greedy."""
    model, features, head = _load(work), work.features(), HEADS[work.task.name]
    beams = 1 if head.name == "seq2seq" else None
    started = work.clock()
    predict(model, head, work.task.inputs(work.examples), features, beams)
    return work.clock() - started


def answer_peer(work: Workload, order: list[int], batch_size: int) -> float:
    features, generates = work.features(), HEADS[work.task.name].name == "seq2seq"
    trainer = _trainer(work, per_device_eval_batch_size=batch_size, predict_with_generate=generates)
    # With labels, the Trainer would also compute a loss.
    trainer.data_collator = transformers.DataCollatorWithPadding(work.codec().tokenizer)
    rows = [{"input_ids": features[index]["input_ids"]} for index in order]
    started = work.clock()
    with trainer.accelerator.autocast():
        trainer.predict(
            rows, **DECODING, num_beams=1, max_new_tokens=work.settings.max_summary_length
        )
    return work.clock() - started


def _load(work: Workload) -> Model:
    head, device = HEADS[work.task.name].name, {"gpu": work.gpu, "as_gpu": work.as_gpu}
    return Model.load(work.model, head, work.codec(), work.settings, seed=0, **device)


def _training(work: Workload, **recipe: Any) -> Training:
    return Training(_load(work), work.features(), Recipe(batch_size=work.batch_size, **recipe), 0)


def _trainer(work: Workload, **options: Any) -> Any:
    head, precision = HEADS[work.task.name].name, work.precision()
    outputs = {"num_labels": len(work.labels)} if work.labels else {}
    network = getattr(transformers, AUTO_CLASSES[head][0]).from_pretrained(work.model, **outputs)
    collator = {
        "token": transformers.DataCollatorForTokenClassification,
        "seq2seq": transformers.DataCollatorForSeq2Seq,
    }.get(head, transformers.DataCollatorWithPadding)
    arguments = transformers.Seq2SeqTrainingArguments(
        work.scratch,
        use_cpu=not work.gpu,
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        learning_rate=Recipe.learning_rate,
        weight_decay=WEIGHT_DECAY,
        per_device_train_batch_size=work.batch_size,
        save_strategy="no",
        disable_tqdm=True,
        **options,
    )
    trainer = transformers.Seq2SeqTrainer(network, arguments, collator(work.codec().tokenizer))
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def _as_peer_input(feature: dict[str, Any], work: Workload) -> dict[str, Any]:
    if HEADS[work.task.name].name == "seq2seq":
        return {"input_ids": feature["input_ids"], "labels": feature["target"]}
    inputs = {name: feature[name] for name in ("input_ids", "token_type_ids")}
    if HEADS[work.task.name].name == "span":
        start, end = feature["target"]
        return inputs | {"start_positions": start, "end_positions": end}
    return inputs | {"labels": feature["target"]}
