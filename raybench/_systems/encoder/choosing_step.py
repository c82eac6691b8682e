"""Giving a fit on a GPU the fastest kind of step that a check on that kind of card has allowed."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from raybench._keys import make_key
from raybench._systems.worker import Worker
from raybench._training.loop import Training
from raybench._training.passes import StepKind
from raybench._training.step_check import Finding, check_in_a_new_process, failure, fastest


class StepChoice:
    def __init__(
        self, start: Callable[[], Training], identity: Any, worker: Worker, *, gpu: bool
    ) -> None:
        """Check now, unless a fit of this run with the same identity and kind of card has."""
        card = torch.cuda.get_device_name() if gpu else "the CPU"
        # DistributedDataParallel ties each gradient to the default stream, which is never captured.
        graphs = gpu and not torch.distributed.is_initialized()
        name, sweep = make_key("step", [identity, card, graphs]), worker.scratch.name

        def check(path: Path) -> None:
            findings = check_in_a_new_process(start, gpu_share=worker.gpu_share, graphs=graphs)
            worker.note(f"checked the training steps on {card}. {'; '.join(map(str, findings))}.")
            path.write_text(json.dumps(list(map(asdict, findings))))

        file = worker.cached(name, check)
        if not worker.store.prepared(sweep, name):
            worker.store.save_prepared(sweep, file)
        rows = json.loads(file.read_text())
        self._findings = [Finding(**row | {"kind": StepKind(**row["kind"])}) for row in rows]
        self._note, self._has_failed = worker.note, file.with_name(f"{name}-failed")

    def apply_to(self, training: Training) -> None:
        if not self._has_failed.exists():
            training.use(fastest(self._findings, training.steps), self._fall_back)
        self._note(f"training step: {training.kind}.")

    def _fall_back(self, error: Exception) -> None:
        # The fault may have spoiled this process too, and the next attempt must not meet it again.
        self._has_failed.touch()
        self._note(f"goes on with the plain step, since the faster one {failure(error)}.")
