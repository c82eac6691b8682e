"""Finding the fastest kind of step whose losses and gradients are those of the plain one.

A failed capture can spoil a process's use of the card, so this runs in a process of its own.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from raybench._training.device import hold_to_share
from raybench._training.loop import Training
from raybench._training.passes import PLAIN, StepKind

_TIMED_BATCHES, _COMPARED_BATCHES = 6, 2
#: How far a loss and the gradients may be from the plain step's, as a share of their size.
_TOLERANCES = {"no": 0.01, "bf16": 0.1, "fp16": 0.1}
#: Compiling takes tens of seconds and saves a part of each step, which a shorter fit cannot repay.
_SECONDS_WORTH_COMPILING = 90
_TIMEOUT_SECONDS = 900
#: With these variables, Accelerate would wait for the fit's other workers.
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")


@dataclass(frozen=True)
class Finding:
    kind: StepKind
    step_seconds: float = 0
    #: The time to capture or compile, before the first step.
    start_seconds: float = 0
    #: Why no fit may use it.
    fault: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.fault or f'{self.step_seconds * 1000:,.1f} ms a step'}"


def fastest(findings: list[Finding], steps: int) -> StepKind:
    """The kind that finishes a fit of `steps` soonest, among those that passed."""
    sound = [finding for finding in findings if not finding.fault] or [Finding(PLAIN)]
    return min(sound, key=lambda found: found.start_seconds + steps * found.step_seconds).kind


def check_in_a_new_process(
    start: Callable[[], Training], *, gpu_share: float = 1, graphs: bool
) -> list[Finding]:
    """`start` must be picklable. If the process dies, what it had found by then still counts."""
    variables = {name: os.environ[name] for name in os.environ.keys() - {*_RANK_VARIABLES}}
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    card = torch.cuda.current_device() if torch.cuda.is_initialized() else None
    with TemporaryDirectory() as folder:
        question, answer = Path(folder, "question"), Path(folder, "answer")
        threads = torch.get_num_threads()
        question.write_bytes(pickle.dumps((start, card, gpu_share, graphs, threads)))
        answer.write_bytes(pickle.dumps([Finding(PLAIN)]))
        code = f"import sys, {__name__} as check; check.answer(*sys.argv[1:])"
        command = [sys.executable, "-c", code, str(question), str(answer)]
        try:
            subprocess.run(
                command, env=variables, capture_output=True, timeout=_TIMEOUT_SECONDS, check=True
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            *findings, unfinished = pickle.loads(answer.read_bytes())
            said = (error.stderr or b"").decode(errors="replace").strip().rpartition("\n")[2]
            fault = f"its check did not finish ({said[:200] or type(error).__name__})"
            return [*findings, replace(unfinished, fault=fault)]
        return list(pickle.loads(answer.read_bytes()))


def answer(question: str, file: str) -> None:
    """What the new process runs."""
    start, card, gpu_share, graphs, threads = pickle.loads(Path(question).read_bytes())
    torch.set_num_threads(threads)
    if card is not None:
        torch.cuda.set_device(card)
        hold_to_share(gpu_share)

    def save(findings: list[Finding]) -> None:
        Path(file).write_bytes(pickle.dumps(findings))

    training = start()
    save(check_all(training, training.steps, graphs=graphs, before_each=save))


def check_all(
    training: Training,
    steps: int,
    *,
    graphs: bool,
    before_each: Callable[[list[Finding]], None] = lambda findings: None,
) -> list[Finding]:
    """Check each kind that may speed up a fit of `steps`.

    `before_each` gets the findings so far, and an empty one for the kind that is about to run.
    """
    findings: list[Finding] = []

    def try_out(kind: StepKind) -> Finding:
        before_each([*findings, Finding(kind)])
        findings.append(check(training, kind))
        return findings[-1]

    try_out(PLAIN)
    if (best := try_out(StepKind(fixed_shapes=True))).fault:
        return findings
    if graphs:
        replayed = try_out(StepKind(fixed_shapes=True, graphs=True))
        if not replayed.fault and replayed.step_seconds < best.step_seconds:
            best = replayed
    if steps * best.step_seconds > _SECONDS_WORTH_COMPILING:
        try_out(replace(best.kind, compiled=True))
    return findings


def check(training: Training, kind: StepKind) -> Finding:
    """Time a kind of step, and compare it with the plain one. This changes the weights."""
    batches = timed_batches(training)
    try:
        training.use(kind)
        training.model.network.train()
        # The first round meets each shape, and the second runs as most of a fit would.
        first, second = (_seconds(training, batches) for _ in range(2))
        fault = None if kind == PLAIN else _disagreement(training, kind, batches)
    except Exception as error:
        return Finding(kind, fault=failure(error))
    return Finding(kind, second / len(batches), max(first - second, 0), fault)


def timed_batches(training: Training) -> list[np.ndarray]:
    """An epoch's last batch is left out, since it may be small."""
    return training.sample(_TIMED_BATCHES + 1)[:-1]


def failure(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"failed with {type(error).__name__}: {first_line[:200]}"


def _seconds(training: Training, batches: list[np.ndarray]) -> float:
    started = time.perf_counter()
    for batch in batches:
        training.step(batch)
    # Reading the losses waits for the device.
    assert training.losses
    return time.perf_counter() - started


def _disagreement(training: Training, kind: StepKind, batches: list[np.ndarray]) -> str | None:
    """How the step differs from the plain one. Dropout is off, as it depends on the layout."""
    training.model.network.eval()
    compared = batches[:_COMPARED_BATCHES]
    training.use(PLAIN)
    expected = [_loss_and_gradients(training, batch) for batch in compared]
    training.use(kind)
    # Capture the graphs in another order first, so that the comparison tests their replays.
    for batch in reversed(batches):
        training.accumulate(batch)
    gaps = [
        float((found - plain).norm() / plain.norm().clamp(min=1e-6))
        for batch, plains in zip(compared, expected, strict=True)
        # Under fp16 the gradients now and then overflow, and that step is skipped.
        if plains[1].isfinite().all()
        for found, plain in zip(_loss_and_gradients(training, batch), plains, strict=True)
    ]
    if not gaps:
        return "could not be compared, since the plain step's gradients are not finite"
    gap, tolerance = np.max(gaps), _TOLERANCES[training.model.accelerator.mixed_precision]
    return None if gap <= tolerance else f"differs from the plain step by {gap:.0%}"


def _loss_and_gradients(training: Training, batch: np.ndarray) -> list[torch.Tensor]:
    loss = training.accumulate(batch)
    weights = [weight for weight in training.model.network.parameters() if weight.requires_grad]
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    return [loss.cpu(), torch.cat([gradient.flatten().cpu() for gradient in gradients])]
